// Draws from the normal distribution, and the ratings that it gives on a scale of levels.
#pragma once

#include "kernels/functions.h"

namespace rankfold::kernels {
namespace {

// Elements k, k + 1 and so on, strictly between 0 and 1, of a stream: a hash of the key and the
// position, so that it is the same on vectors of any width.
RANKFOLD_INLINE Widest uniforms(std::uint64_t key, std::int64_t k) {
  using Bits = std::uint32_t __attribute__((vector_size(sizeof(Widest))));
  Bits x = reinterpret_cast<Bits>(lane_numbers<Widest>()) + static_cast<std::uint32_t>(key + k);
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15) ^ static_cast<std::uint32_t>(key >> 32)) * 0x846ca68bU;
  x = (x ^ (x >> 16)) * 0x9e3779b1U;
  const auto top = reinterpret_cast<IntegersLike<Widest>>(x >> 9);
  return (__builtin_convertvector(top, Widest) + 0.5F) * 0x1p-23F;
}

void fill_normals(std::uint64_t key, std::int64_t count, float* out) {
  for (std::int64_t k = 0; k < count; k += RANKFOLD_LANES)
    save(normal_quantile(uniforms(key, k)), out + k);
}

void cut_normals(const CutJob& job) {
  constexpr float kFarthest = 6;
  const FlushDenormals flush;
  for (std::int64_t k = 0; k < job.count; k += RANKFOLD_LANES) {
    const auto low = load<Widest>(job.lows + k);
    const auto high = load<Widest>(job.highs + k);
    // Small chances are exact and those near 1 are not, so the range is mirrored into the lower
    // tail. One that is far out in it is moved in.
    const auto is_mirrored = low + high > 0;
    const Widest inner = is_mirrored ? -low : high;
    const Widest shift = inner < -kFarthest ? inner + kFarthest : Widest{};
    const Widest to = inner - shift;
    const Widest from = (is_mirrored ? -high : low) - shift;

    const Normal<Widest> start = normal_at(from);
    const Normal<Widest> end = normal_at(to);
    const Widest chance = end.below - start.below;
    const Widest draw =
        shift + clamp(normal_quantile(start.below + uniforms(job.key, k) * chance), from, to);
    const Widest per_chance = chance > 1e-20F ? 1 / chance : Widest{};
    save(is_mirrored ? -draw : draw, job.draws + k);
    save(-per_chance * (is_mirrored ? end.density : start.density), job.lows + k);
    save(per_chance * (is_mirrored ? start.density : end.density), job.highs + k);
  }
}

void expect_levels(const Levels& levels, const float* sharpness, std::int64_t count,
                   float* scores) {
  const FlushDenormals flush;
  for (std::int64_t k = 0; k < count; k += RANKFOLD_LANES) {
    const auto score = load<Widest>(scores + k);
    const auto scale = load<Widest>(sharpness + k);
    Widest rating = Widest{} + levels.values[0];
    for (int level = 1; level < levels.count; ++level) {
      const Widest reached = normal_at((score - levels.cuts[level - 1]) * scale).below;
      rating += (levels.values[level] - levels.values[level - 1]) * reached;
    }
    save(rating, scores + k);
  }
}

}  // namespace
}  // namespace rankfold::kernels
