// Ridge regression on sparse features, for many targets at once.
#pragma once

#include <vector>

#include "rankfold/ratings.h"
#include "support/team.h"

namespace rankfold {

class Ridge {
 public:
  Ridge(const SparseMatrix& features, double penalty, const Team& team);

  /// The W that minimises  sum trust |target - features W|^2 + penalty |W|^2  over the rows, by
  /// conjugate gradients for each column.
  Factors solve(const Factors& targets, const std::vector<float>& trust) const;

 private:
  Factors gather_back(Factors y, const std::vector<float>& trust) const;

  SparseMatrix features_;
  SparseMatrix transposed_;
  float penalty_;
  const Team& team_;
};

}  // namespace rankfold
