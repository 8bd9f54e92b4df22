// The exponential, the logarithm and the normal distribution, a vector at a time.
#pragma once

#include "kernels/simd.h"

namespace rankfold::kernels {
namespace {

constexpr float kLn2 = 0.69314718F;

template <class V>
using IntegersLike = decltype(V{} < V{});

/// c0 + c1 x + c2 x^2 + ...
template <class V, class... Rest>
RANKFOLD_INLINE V polynomial(V x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return V{} + first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

template <class V>
RANKFOLD_INLINE V clamp(V x, V least, V most) {
  x = x < most ? x : most;
  return x > least ? x : least;
}

/// For |x| <= 80, to 4 parts in a million: 2^whole from the exponent bits, times the series of the
/// rest.
template <class V>
RANKFOLD_INLINE V exponential(V x) {
  const auto biased = __builtin_convertvector(x * (1 / kLn2) + 127.5F, IntegersLike<V>);
  const V r = x - __builtin_convertvector(biased - 127, V) * kLn2;
  const V square = r * r;
  const V series =
      1 + r + square * (0.5F + r * (1.0F / 6) + square * (1.0F / 24 + r * (1.0F / 120)));
  return series * reinterpret_cast<V>(biased << 23);
}

/// Of x = m 2^whole, where m is within a factor of sqrt(2) of 1:  ln m = 2 atanh((m - 1) / (m +
/// 1)).
template <class V>
RANKFOLD_INLINE V logarithm(V x) {
  constexpr std::int32_t kRootOfHalf = 0x3f3504f3;
  const auto bits = reinterpret_cast<IntegersLike<V>>(x);
  const auto whole = (bits - kRootOfHalf) >> 23;
  const auto m = reinterpret_cast<V>(bits - (whole << 23));
  const V s = (m - 1) / (m + 1);
  return __builtin_convertvector(whole, V) * kLn2 +
         s * polynomial(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7);
}

template <class V>
struct Normal {
  V density;
  V below;  // The chance of a smaller value.
};

/// The standard normal at x, cut off at 12. The smaller tail is its density times a polynomial in
/// 1 / (1 + |x| / 4), fitted to 1 part in 100,000.
template <class V>
RANKFOLD_INLINE Normal<V> normal_at(V x) {
  const V size = clamp(x < 0 ? -x : x, V{}, V{} + 12);
  const V bell = exponential(-0.5F * size * size);
  const V t = 1 / (1 + 0.25F * size);
  const V tail = bell * t *
                 polynomial(t, 0.099255624F, 0.10681233F, 0.050582489F, 0.21894444F, -0.18638922F,
                            0.28810733F, -0.077309778F);
  return {0.39894228F * bell, x < 0 ? tail : 1 - tail};
}

/// The x that has a chance p below it: 2 p - 1 times a ratio of polynomials in -ln(4 p (1 - p)),
/// fitted to 3 parts in 100,000 for |x| < 8.
template <class V>
RANKFOLD_INLINE V normal_quantile(V p) {
  const V w = -logarithm(clamp(4 * p * (1 - p), V{} + 1e-17F, V{} + 1));
  return (2 * p - 1) *
         polynomial(w, 1.2533181F, 0.44686472F, 0.087542196F, 0.010751696F, 5.4404096e-5F) /
         polynomial(w, 1.0F, 0.094543929F, 0.032675898F, 0.00086999649F);
}

}  // namespace
}  // namespace rankfold::kernels
