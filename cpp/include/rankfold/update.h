// New ratings, users and items, without a new fit.
#pragma once

#include <cstdint>

#include "rankfold/execution.h"
#include "rankfold/model.h"
#include "rankfold/ratings.h"

namespace rankfold {

struct UpdateResult {
  Model model;
  std::int64_t replaced = 0;  ///< Ratings dropped for a later one, with no rule asked for.
};

/// The model with `fresh` added to its ratings. It refits the users whose ratings changed, and the
/// items whose changed ratings have come to a hundredth of their total. `model` is left as it was,
/// so other threads may go on using it.
///
/// A pair that is in both follows the rule for duplicates that `fresh` was built with, or else the
/// one that the model's ratings were.
UpdateResult update(const Model& model, const Ratings& fresh, const Execution& execution = {});

}  // namespace rankfold
