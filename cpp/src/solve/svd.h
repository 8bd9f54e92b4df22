#pragma once

#include <utility>

#include "rankfold/ratings.h"
#include "support/random.h"
#include "support/team.h"

namespace rankfold {

/// U sqrt(S) and V sqrt(S) for the largest singular values S of a matrix whose missing entries
/// are 0. Weights are ignored. Columns beyond the matrix's own rank are 0.
std::pair<Factors, Factors> truncated_svd(const SparseMatrix& matrix, int rank, Random random,
                                          const Team& team);

/// The same for the matrix  left right',  which is never formed; with `rank` columns at most.
std::pair<Factors, Factors> truncated_product(const Factors& left, const Factors& right, int rank,
                                              const Team& team);

}  // namespace rankfold
