// Ridge regression on sparse features, for many targets at once.
#pragma once

#include <span>

#include "rankfold/ratings.h"
#include "support/team.h"

namespace rankfold {

/// With a last column of ones.
SparseMatrix with_constant(const SparseMatrix& features, const Team& team);

class Ridge {
 public:
  Ridge(const SparseMatrix& features, double penalty, const Team& team);

  /// The W that minimises  sum trust |target - with_constant(features) W|^2 + penalty |W|^2  over
  /// the rows, by conjugate gradients for each column.
  Factors solve(const Factors& targets, std::span<const float> trust) const;

 private:
  /// Rows without features are alike, and may be most. So they share the last pool, and each other
  /// row has one to itself.
  SparseMatrix pools_;
  SparseMatrix inputs_;  // A row for each pool.
  SparseMatrix transposed_;
  float penalty_;
  const Team& team_;
};

}  // namespace rankfold
