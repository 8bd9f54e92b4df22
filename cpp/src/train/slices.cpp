#include "train/slices.h"

#include <algorithm>

namespace rankfold {

Slices::Slices(const SparseMatrix& matrix, const RowOrder& order, const RowOrder& other_order,
               const Summary& summary, const Team& team)
    : blank(static_cast<Index>(other_order.rows.size())) {
  const std::vector<Index>& rows = order.rows;
  for (std::size_t first = 0; first < rows.size(); first += 4) {
    offsets.push_back(offsets.back() + matrix.offsets[rows[first] + 1] -
                      matrix.offsets[rows[first]]);
  }

  const kernels::Column spare{{}, {blank, blank, blank, blank}};
  columns.resize(offsets.back() + kernels::kColumnsReadAhead);
  std::fill(columns.begin() + offsets.back(), columns.end(), spare);
  if (!matrix.weights.empty()) weights.assign(4 * offsets.back(), 0);

  team.parallel_for(Cuts::balanced(offsets, 4 * offsets.back() / kGrain), [&](auto begin,
                                                                              auto end) {
    std::fill(columns.begin() + offsets[begin], columns.begin() + offsets[end], spare);
    for (auto place = 4 * begin; place < std::min(4 * end, std::ssize(rows)); ++place) {
      const Index row = rows[place];
      const std::int64_t lane = place % 4;
      std::int64_t column = offsets[place / 4];
      for (auto k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k, ++column) {
        columns[column].ratings[lane] = summary.standardise(matrix.values[k]);
        columns[column].others[lane] = other_order.places[matrix.indices[k]];
        if (!weights.empty())
          weights[4 * column + lane] = static_cast<float>(matrix.weights[k] / summary.mean_weight);
      }
    }
  });
}

}  // namespace rankfold
