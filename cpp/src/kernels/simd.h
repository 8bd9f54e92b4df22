// GCC/Clang vector extensions, for kernels.cpp alone. Everything has internal linkage.
#pragma once

#include <cstdint>

#include "kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define RANKFOLD_INLINE inline __attribute__((always_inline))
#define RANKFOLD_UNROLL _Pragma("GCC unroll 16")

namespace rankfold::kernels {
namespace {

using Int4 = std::int32_t __attribute__((vector_size(16)));
using Float4 = float __attribute__((vector_size(16)));
using Float8 = float __attribute__((vector_size(32)));
using Float16 = float __attribute__((vector_size(64)));
using Widest = float __attribute__((vector_size(4 * RANKFOLD_LANES)));

template <class V>
RANKFOLD_INLINE V load(const void* from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
RANKFOLD_INLINE void save(V vector, float* to) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

/// Lane k of the result is lane I[k] of a followed by b.
template <int... I, class V>
RANKFOLD_INLINE V shuffle(V a, V b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, I...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){I...});
#endif
}

/// {0, 1, 2, ...}, as integers.
template <class V>
RANKFOLD_INLINE auto lane_numbers() {
  static constexpr std::int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<decltype(V{} < V{})>(kNumbers);
}

/// Bit k is set if lane k of a comparison holds.
RANKFOLD_INLINE std::uint64_t lane_bits(decltype(Widest{} < Widest{}) holds) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(reinterpret_cast<__m512i>(holds), reinterpret_cast<__m512i>(holds));
#elif defined(__AVX__)
  return _mm256_movemask_ps(reinterpret_cast<__m256>(holds));
#elif defined(__x86_64__) && RANKFOLD_LANES == 4
  return _mm_movemask_ps(reinterpret_cast<__m128>(holds));
#else
  holds &= 1 << lane_numbers<Widest>();
  std::uint64_t bits = 0;
  for (int k = 0; k < RANKFOLD_LANES; ++k) bits |= holds[k];
  return bits;
#endif
}

/// Turns four vectors, the rows of a matrix, into its columns.
RANKFOLD_INLINE void transpose(Float4* v) {
  const Float4 low01 = shuffle<0, 4, 1, 5>(v[0], v[1]);
  const Float4 low23 = shuffle<0, 4, 1, 5>(v[2], v[3]);
  const Float4 high01 = shuffle<2, 6, 3, 7>(v[0], v[1]);
  const Float4 high23 = shuffle<2, 6, 3, 7>(v[2], v[3]);
  v[0] = shuffle<0, 1, 4, 5>(low01, low23);
  v[1] = shuffle<2, 3, 6, 7>(low01, low23);
  v[2] = shuffle<0, 1, 4, 5>(high01, high23);
  v[3] = shuffle<2, 3, 6, 7>(high01, high23);
}

/// {sum of a's lanes, of b's, of c's, of d's}: one shared reduction in place of four.
RANKFOLD_INLINE Float4 sums(Float4 a, Float4 b, Float4 c, Float4 d) {
  const Float4 ab = shuffle<0, 4, 1, 5>(a, b) + shuffle<2, 6, 3, 7>(a, b);
  const Float4 cd = shuffle<0, 4, 1, 5>(c, d) + shuffle<2, 6, 3, 7>(c, d);
  return shuffle<0, 1, 4, 5>(ab, cd) + shuffle<2, 3, 6, 7>(ab, cd);
}

RANKFOLD_INLINE float sum(Float4 v) {
  v += shuffle<2, 3, 0, 1>(v, v);
  return v[0] + v[1];
}

#if RANKFOLD_LANES >= 8
RANKFOLD_INLINE Float4 add_halves(Float8 v) {
  return Float4{v[0], v[1], v[2], v[3]} + Float4{v[4], v[5], v[6], v[7]};
}

RANKFOLD_INLINE float sum(Float8 v) { return sum(add_halves(v)); }

RANKFOLD_INLINE Float4 sums(Float8 a, Float8 b, Float8 c, Float8 d) {
  const Float8 ab =
      shuffle<0, 8, 1, 9, 4, 12, 5, 13>(a, b) + shuffle<2, 10, 3, 11, 6, 14, 7, 15>(a, b);
  const Float8 cd =
      shuffle<0, 8, 1, 9, 4, 12, 5, 13>(c, d) + shuffle<2, 10, 3, 11, 6, 14, 7, 15>(c, d);
  return add_halves(shuffle<0, 1, 8, 9, 4, 5, 12, 13>(ab, cd) +
                    shuffle<2, 3, 10, 11, 6, 7, 14, 15>(ab, cd));
}
#endif

#if RANKFOLD_LANES >= 16
RANKFOLD_INLINE Float8 add_halves(Float16 v) {
  return Float8{v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]} +
         Float8{v[8], v[9], v[10], v[11], v[12], v[13], v[14], v[15]};
}

RANKFOLD_INLINE float sum(Float16 v) { return sum(add_halves(v)); }

RANKFOLD_INLINE Float4 sums(Float16 a, Float16 b, Float16 c, Float16 d) {
  return sums(add_halves(a), add_halves(b), add_halves(c), add_halves(d));
}
#endif

/// How a factor row divides into vectors. Short rows have their length as a constant, so that
/// their loops vanish and their sums stay in registers.
template <class V, int kFixed = 0>
struct Shape {
  using Vector = V;
  static constexpr int kLanes = sizeof(V) / sizeof(float);
  static constexpr int kMostVectors = kFixed > 0 ? kFixed : kMaxStride / kLanes;

  std::int64_t stride;

  std::int64_t vectors() const { return kFixed > 0 ? kFixed : stride / kLanes; }
  std::int64_t floats() const { return kFixed > 0 ? std::int64_t{kFixed} * kLanes : stride; }
  V* row(float* rows, std::int64_t index) const {
    return reinterpret_cast<V*>(rows + index * floats());
  }
  const V* row(const float* rows, std::int64_t index) const {
    return reinterpret_cast<const V*>(rows + index * floats());
  }
};

/// Flushes denormals to zero while it lives: a decaying factor would otherwise cost a hundred
/// cycles an operation.
class FlushDenormals {
 public:
#ifdef __x86_64__
  FlushDenormals() : saved_(__builtin_ia32_stmxcsr()) { __builtin_ia32_ldmxcsr(saved_ | 0x8040); }
  ~FlushDenormals() { __builtin_ia32_ldmxcsr(saved_); }
#else
  FlushDenormals() {
    asm volatile("mrs %0, fpcr" : "=r"(saved_));
    asm volatile("msr fpcr, %0" : : "r"(saved_ | (1 << 24)) : "memory");
  }
  ~FlushDenormals() { asm volatile("msr fpcr, %0" : : "r"(saved_) : "memory"); }
#endif

 private:
  std::uint64_t saved_;
};

// Calls kernel(shape) with the first of the fixed lengths that fits, or with none.
template <class V, int kFixed, int... kOthers, class Kernel>
RANKFOLD_INLINE auto with_length(int stride, const Kernel& kernel) {
  if (stride == kFixed * Shape<V>::kLanes) return kernel(Shape<V, kFixed>{stride});
  if constexpr (sizeof...(kOthers) > 0) {
    return with_length<V, kOthers...>(stride, kernel);
  } else {
    return kernel(Shape<V>{stride});
  }
}

/// Calls kernel(shape) with the widest vector that divides the stride.
template <class Kernel>
auto with_vector(int stride, const Kernel& kernel) {
  const FlushDenormals flush;
  if (RANKFOLD_LANES > 4 && stride % 8 != 0) return kernel(Shape<Float4>{stride});
#if RANKFOLD_LANES > 8
  if (stride % 16 != 0) return kernel(Shape<Float8>{stride});
#endif
  return kernel(Shape<Widest>{stride});
}

/// The same, with a fixed length if it is a common one.
template <class Kernel>
auto with_shape(int stride, const Kernel& kernel) {
  return with_vector(stride, [&]<class V>(Shape<V>) {
    if constexpr (sizeof(V) < sizeof(Widest)) {
      return with_length<V, 1>(stride, kernel);
    } else {
      return with_length<V, 1, 2, 3, 4, 5, 6, 7, 8, 16>(stride, kernel);
    }
  });
}

}  // namespace
}  // namespace rankfold::kernels
