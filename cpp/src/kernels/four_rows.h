// Kernels work on four factor rows at a time: their dot products share one reduction.
#pragma once

#include "kernels/simd.h"

namespace rankfold::kernels {
namespace {

template <class S, class Float = const float>
struct FourRows {
  using V = typename S::Vector;

  S shape;
  decltype(shape.row(static_cast<Float*>(nullptr), 0)) rows[4];

  RANKFOLD_INLINE FourRows(S of_shape, Float* all, const std::int32_t* index)
      : shape(of_shape),
        rows{shape.row(all, index[0]), shape.row(all, index[1]), shape.row(all, index[2]),
             shape.row(all, index[3])} {}

  /// {x . row 0, x . row 1, ...}
  RANKFOLD_INLINE Float4 dots(const V* x) const {
    V products[4];
    for (int j = 0; j < 4; ++j) products[j] = x[0] * rows[j][0];
    for (std::int64_t k = 1; k < shape.vectors(); ++k) {
      for (int j = 0; j < 4; ++j) products[j] += x[k] * rows[j][k];
    }
    return sums(products[0], products[1], products[2], products[3]);
  }

  /// total += sum_j scales[j] * row j
  RANKFOLD_INLINE void add_to(V* total, Float4 scales) const {
    for (std::int64_t k = 0; k < shape.vectors(); ++k) {
      total[k] += scales[0] * rows[0][k] + scales[1] * rows[1][k] + scales[2] * rows[2][k] +
                  scales[3] * rows[3][k];
    }
  }
};

RANKFOLD_INLINE Float4 gather(const float* values, const std::int32_t* index) {
  return Float4{values[index[0]], values[index[1]], values[index[2]], values[index[3]]};
}

/// Calls visit(indices, values, weights) on a sparse row, four entries at a time. The last four
/// are filled up with entries of weight 0.
template <class Visit>
RANKFOLD_INLINE void for_each_four(const SparseRows& matrix, std::int64_t row, const Visit& visit) {
  constexpr Float4 kOnes{1, 1, 1, 1};
  const std::int32_t* indices = matrix.indices + matrix.offsets[row];
  const float* values = matrix.values + matrix.offsets[row];
  const float* weights = matrix.weights ? matrix.weights + matrix.offsets[row] : nullptr;
  const auto count = static_cast<std::int32_t>(matrix.offsets[row + 1] - matrix.offsets[row]);

  std::int32_t k = 0;
  for (; k + 4 <= count; k += 4) {
    visit(indices + k, load<Float4>(values + k), weights ? load<Float4>(weights + k) : kOnes);
  }
  if (k == count) return;

  const std::int32_t last = count - 1;
  const std::int32_t at[4] = {k, k < last ? k + 1 : last, last, last};
  const std::int32_t rest[4] = {indices[at[0]], indices[at[1]], indices[last], indices[last]};
  const auto real = Float4{0, 1, 2, 3} < static_cast<float>(count - k);
  visit(rest, gather(values, at), real ? (weights ? gather(weights, at) : kOnes) : Float4{});
}

}  // namespace
}  // namespace rankfold::kernels
