#pragma once

#include "kernels/dense.h"

namespace rankfold::kernels {
namespace {

/// The upper triangle of a symmetric matrix A, and any columns B to its right. There is room for a
/// whole number of bands of rows.
template <class V>
struct SymmetricSystem {
  static constexpr int kLanes = Shape<V>::kLanes;

  float* values;
  Shape<V> shape;
  int size;  // Of A.

  V* row(std::int64_t r) const { return shape.row(values, r); }
  float& at(std::int64_t r, std::int64_t c) const { return values[r * shape.stride + c]; }

  /// Adds sign * sum x x' over `count` rows x to the band of rows from `first`, up to a vector.
  RANKFOLD_INLINE void add_squares(std::int64_t first, std::int64_t end_vector, float sign,
                                   const float* rows, std::int64_t count) const {
    const Shape<V> layout = shape;
    V* const band = row(first);
    multiply_band<V, kBand>(
        {first / kLanes, end_vector}, whole_depth(count),
        [=](int r, std::int64_t k) { return rows[k * layout.stride + first + r]; },
        [=](std::int64_t k) { return layout.row(rows, k); },
        [=](int r, std::int64_t v, V sum) { band[r * layout.vectors() + v] += sign * sum; });
  }

  /// Turns these rows of [A B] into those of [U inverse(U')B], where U'U = A; the rows above have
  /// been turned. An unknown that the earlier ones explain in full gets a row of zeros.
  void factorise(Range rows) const {
    for (std::int64_t first = rows.begin; first < rows.end; first += kBand) {
      add_squares(first, shape.vectors(), -1, values, first);
      const std::int64_t diagonal = first / kLanes;
      for (std::int64_t r = first; r < first + kBand && r < size; ++r) {
        float above[kBand];
        float pivot = at(r, r);
        for (std::int64_t m = first; m < r; ++m) {
          above[m - first] = at(m, r);
          pivot -= at(m, r) * at(m, r);
        }
        const float scale = pivot > 0 ? 1 / __builtin_sqrtf(pivot) : 0;
        for (std::int64_t v = diagonal; v < shape.vectors(); ++v) {
          V rest = row(r)[v];
          for (std::int64_t m = first; m < r; ++m) rest -= above[m - first] * row(m)[v];
          row(r)[v] = scale * rest;
        }
        row(r)[diagonal] =
            lane_numbers<V>() < static_cast<int>(r % kLanes) ? V{} : row(r)[diagonal];
      }
    }
  }

  /// After factorise(), sets x, which has a row's length, to inverse(A) times B's first column.
  void back_substitute(V* x) const {
    for (std::int64_t v = 0; v < shape.vectors(); ++v) x[v] = V{};
    for (std::int64_t r = size - 1; r >= 0; --r) {
      const float inverse = at(r, r) > 0 ? 1 / at(r, r) : 0;
      V known{};
      for (std::int64_t v = shape.vectors() - 1; v >= r / kLanes; --v) known += row(r)[v] * x[v];
      const float solved = (at(r, size) - sum(known)) * inverse;
      x[r / kLanes] += lane_numbers<V>() == static_cast<int>(r % kLanes) ? V{} + solved : V{};
    }
  }
};

void factorise(float* matrix, int stride, int size, int first_row, int end_row) {
  with_vector(stride, [&]<class V>(Shape<V> shape) {
    SymmetricSystem<V>{matrix, shape, size}.factorise({first_row, end_row});
  });
}

}  // namespace
}  // namespace rankfold::kernels
