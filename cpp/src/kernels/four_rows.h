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

  V at(int j, std::int64_t k) const { return rows[j][k]; }
};

/// One row, in the place of four equal ones.
template <class V>
struct OneRow {
  const V* row;

  V at(int /*j*/, std::int64_t k) const { return row[k]; }
};

/// {a's row 0 . b's row 0, a's row 1 . b's row 1, ...}
template <class S, class A, class B>
RANKFOLD_INLINE Float4 row_dots(S shape, const A& a, const B& b) {
  typename S::Vector products[4];
  for (int j = 0; j < 4; ++j) products[j] = a.at(j, 0) * b.at(j, 0);
  for (std::int64_t k = 1; k < shape.vectors(); ++k) {
    for (int j = 0; j < 4; ++j) products[j] += a.at(j, k) * b.at(j, k);
  }
  return sums(products[0], products[1], products[2], products[3]);
}

RANKFOLD_INLINE Float4 gather(const float* values, const std::int32_t* index) {
  return Float4{values[index[0]], values[index[1]], values[index[2]], values[index[3]]};
}

}  // namespace
}  // namespace rankfold::kernels
