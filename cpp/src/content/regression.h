// Ridge regression from items' features to their factors and biases.
#pragma once

#include "rankfold/model.h"
#include "solve/side.h"

namespace rankfold {

struct Regression {
  /// As ContentLevel::weights, for items that have no ratings.
  Side weights;
  /// For each rated item, what its features say, by a regression that has not seen it.
  Side priors;
};

/// `features` has a row for each of the model's items.
Regression regress(const Model& model, const SparseMatrix& features, double penalty,
                   const Team& team);

/// Each row's features, and a constant 1, times the weights.
Side apply_weights(const Parameters& weights, const SparseMatrix& features, const Team& team);

}  // namespace rankfold
