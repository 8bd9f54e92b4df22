// Arithmetic on four factor rows at once, with one result for each in the lanes of a Float4.
// Two layouts offer the same operations on a View of stored rows and on a Sum being built.
#pragma once

#include "kernels/four_rows.h"

namespace rankfold::kernels {
namespace {

/// Rows as they lie in memory.
template <class S>
struct WideRows {
  using V = typename S::Vector;
  using View = FourRows<S>;
  struct Sum {
    V vectors[S::kMostVectors][4];

    V at(int j, std::int64_t k) const { return vectors[k][j]; }
  };

  S shape;

  RANKFOLD_INLINE View view(const float* all, const std::int32_t* index) const {
    return {shape, all, index};
  }
  RANKFOLD_INLINE void prefetch(const float* all, const std::int32_t* index) const {
    for (int j = 0; j < 4; ++j) __builtin_prefetch(shape.row(all, index[j]));
  }
  RANKFOLD_INLINE Float4 dots(const auto& a, const auto& b) const { return row_dots(shape, a, b); }

  /// sum = scales * x
  RANKFOLD_INLINE void assign(Sum& sum, Float4 scales, const auto& x) const {
    for (std::int64_t k = 0; k < shape.vectors(); ++k) {
      for (int j = 0; j < 4; ++j) sum.vectors[k][j] = scales[j] * x.at(j, k);
    }
  }
  /// sum += scales * x
  RANKFOLD_INLINE void add(Sum& sum, Float4 scales, const View& x) const {
    for (std::int64_t k = 0; k < shape.vectors(); ++k) {
      for (int j = 0; j < 4; ++j) sum.vectors[k][j] += scales[j] * x.at(j, k);
    }
  }
  RANKFOLD_INLINE void store(const Sum& sum, float* all, const std::int32_t* index) const {
    for (int j = 0; j < 4; ++j) {
      for (std::int64_t k = 0; k < shape.vectors(); ++k) shape.row(all, index[j])[k] = sum.at(j, k);
    }
  }
};

/// Rows of a low rank, transposed as they are loaded: a vector holds one factor of four rows. No
/// lane is padding, and a dot product needs no reduction.
template <int kRank>
struct NarrowRows {
  static constexpr int kStride = (kRank + 3) / 4 * 4;
  struct View {
    Float4 factors[kStride];
  };
  using Sum = View;

  RANKFOLD_INLINE View view(const float* all, const std::int32_t* index) const {
    View x{};
    for (int k = 0; k < kRank; k += 4) {
      const auto from = [&](int j) { return all + std::int64_t{index[j]} * kStride + k; };
      if (k + 1 == kRank) {
        x.factors[k] = Float4{*from(0), *from(1), *from(2), *from(3)};
      } else {
        for (int j = 0; j < 4; ++j) x.factors[k + j] = load<Float4>(from(j));
        transpose(x.factors + k);
      }
    }
    return x;
  }
  RANKFOLD_INLINE void prefetch(const float* /*all*/, const std::int32_t* /*index*/) const {}
  RANKFOLD_INLINE Float4 dots(const View& a, const View& b) const {
    Float4 total = a.factors[0] * b.factors[0];
    for (int k = 1; k < kRank; ++k) total += a.factors[k] * b.factors[k];
    return total;
  }
  RANKFOLD_INLINE void assign(Sum& sum, Float4 scales, const View& x) const {
    for (int k = 0; k < kStride; ++k) sum.factors[k] = k < kRank ? scales * x.factors[k] : Float4{};
  }
  RANKFOLD_INLINE void add(Sum& sum, Float4 scales, const View& x) const {
    for (int k = 0; k < kRank; ++k) sum.factors[k] += scales * x.factors[k];
  }
  RANKFOLD_INLINE void store(Sum sum, float* all, const std::int32_t* index) const {
    for (int k = 0; k < kStride; k += 4) {
      transpose(sum.factors + k);
      for (int j = 0; j < 4; ++j)
        save(sum.factors[k + j], all + std::int64_t{index[j]} * kStride + k);
    }
  }
};

/// Calls kernel(layout) with the better layout for this rank.
template <int kRank = 1, class Kernel>
auto with_layout(int rank, int stride, const Kernel& kernel) {
  if constexpr (kRank > 8) {
    return with_shape(stride, [&]<class S>(S shape) { return kernel(WideRows<S>{shape}); });
  } else {
    if (rank != kRank) return with_layout<kRank + 1>(rank, stride, kernel);
    const FlushDenormals flush;
    return kernel(NarrowRows<kRank>{});
  }
}

}  // namespace
}  // namespace rankfold::kernels
