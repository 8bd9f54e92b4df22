// A model under more ids.
#pragma once

#include <memory>

#include "data/merge.h"
#include "solve/side.h"

namespace rankfold {

/// New users and items are blank. The model's parameters can still be written, through the sides.
struct Grown {
  Grown(const Model& old, const Merged& merged, const Team& team);
  /// With those of these users, or items, that it lacks.
  Grown(const Model& old, Role role, const IdMap& ids, const Team& team);

  std::shared_ptr<Side> users;
  std::shared_ptr<Side> items;
  Model model;
};

}  // namespace rankfold
