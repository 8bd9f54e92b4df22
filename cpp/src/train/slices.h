// One side's ratings as gradient descent walks them: rows go from the longest down, and each four
// of them form a slice whose ratings are interleaved, one row to a vector lane.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/kernels.h"
#include "rankfold/ratings.h"
#include "solve/summary.h"
#include "support/team.h"

namespace rankfold {

struct Slices {
  /// Ratings and weights are put in standard units.
  Slices(const SparseMatrix& matrix, const RowOrder& order, const RowOrder& other_order,
         const Summary& summary, const Team& team);

  Index blank;  // The place after the other side's last row, where it must keep zeros.
  std::vector<std::int64_t> offsets{0};
  Array<kernels::Column> columns;
  Array<float> weights;
};

}  // namespace rankfold
