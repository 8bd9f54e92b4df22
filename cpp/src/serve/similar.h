// The most similar users, or items: by the cosine of their factors or, in a nearest-neighbour
// model, by its own measure.
#pragma once

#include <vector>

#include "serve/ranker.h"
#include "solve/fold_in.h"

namespace rankfold {

class Similarity {
 public:
  /// The model must outlive this.
  Similarity(const Model& model, Role role, const Team& team);

  std::vector<Listed> nearest(Index row, const Query& query, const Team& team) const;

 private:
  const Model& model_;
  Role role_;
  const IdMap& ids_;
  const SharedFactors& factors_;
  Catalogue directions_;
};

}  // namespace rankfold
