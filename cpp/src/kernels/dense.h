// The dense product that the Gram, Cholesky and top-N kernels are built on.
#pragma once

#include "kernels/simd.h"

namespace rankfold::kernels {
namespace {

struct Range {
  std::int64_t begin;
  std::int64_t end;
};

/// Rows are taken this many at a time, so that each vector that is loaded serves them all.
constexpr int kBand = 4;

/// For kRows rows r and each vector v in `vectors`, calls
///   emit(r, v, sum of left(r, k) * right(k)[v] over k in depth(vectors around v)).
/// The sums of a tile stay in registers. Each is added up in the order of k, so its bits do not
/// depend on the shape of its tile.
template <class V, int kRows,
          int kVectors = kRows == 1             ? 8
                         : RANKFOLD_LANES == 16 ? 4
                                                : 3>
RANKFOLD_INLINE void multiply_band(Range vectors, const auto& depth, const auto& left,
                                   const auto& right, const auto& emit) {
  // Four vectors go as two and two: a tile of one would wait on the latency of its few sums.
  const auto fits = [&](std::int64_t rest) {
    return rest >= kVectors && (kVectors != 3 || rest != 4);
  };
  std::int64_t first = vectors.begin;
  for (; fits(vectors.end - first); first += kVectors) {
    V sums[kRows][kVectors] = {};
    const Range ks = depth(Range{first, first + kVectors});
    for (std::int64_t k = ks.begin; k < ks.end; ++k) {
      const V* const row = right(k) + first;
      RANKFOLD_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const float scale = left(r, k);
        RANKFOLD_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[r][v] += scale * row[v];
      }
    }
    RANKFOLD_UNROLL
    for (int r = 0; r < kRows; ++r) {
      RANKFOLD_UNROLL
      for (int v = 0; v < kVectors; ++v) emit(r, first + v, sums[r][v]);
    }
  }
  if constexpr (kVectors > 1) {
    multiply_band<V, kRows, (kVectors + 1) / 2>({first, vectors.end}, depth, left, right, emit);
  }
}

constexpr auto whole_depth(std::int64_t depth) {
  return [depth](Range /*vectors*/) { return Range{0, depth}; };
}

/// Calls band.operator()<kRows>(first row) on bands that cover `rows` rows.
RANKFOLD_INLINE void for_each_band(std::int64_t rows, const auto& band) {
  std::int64_t first = 0;
  for (; first + kBand <= rows; first += kBand) band.template operator()<kBand>(first);
  for (; first < rows; ++first) band.template operator()<1>(first);
}

void multiply_dense(const DenseRows& left, const float* right, int stride, Triangle triangle,
                    float* out) {
  with_vector(stride, [=]<class V>(Shape<V> shape) {
    constexpr int kLanes = Shape<V>::kLanes;
    const auto depth = [=](Range vectors) {
      Range ks{0, left.columns};
      if (triangle == Triangle::kLowerRight) ks.begin = vectors.begin * kLanes;
      if (triangle == Triangle::kUpperRight && vectors.end * kLanes < ks.end)
        ks.end = vectors.end * kLanes;
      return ks;
    };
    for_each_band(left.rows, [=]<int kRows>(std::int64_t first) {
      const float* const values = left.values + first * left.row_step;
      multiply_band<V, kRows>(
          {triangle == Triangle::kUpperResult ? first / kLanes : 0, shape.vectors()}, depth,
          [=](int r, std::int64_t k) { return values[r * left.row_step + k * left.column_step]; },
          [=](std::int64_t k) { return shape.row(right, k); },
          [=](int r, std::int64_t v, V sum) { shape.row(out, first + r)[v] = sum; });
    });
  });
}

}  // namespace
}  // namespace rankfold::kernels
