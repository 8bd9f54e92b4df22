#pragma once

#include "kernels/dense.h"

namespace rankfold::kernels {
namespace {

constexpr std::int64_t kPanelVectors = kPanelItems / RANKFOLD_LANES;

// Bit k is set if scores[k] > threshold. Late in a search none is, which the maximum shows sooner.
RANKFOLD_INLINE std::uint64_t above(const Widest* scores, float threshold) {
  Widest highest = scores[0];
  for (int v = 1; v < kPanelVectors; ++v) highest = highest > scores[v] ? highest : scores[v];
  if (lane_bits(highest > threshold) == 0) return 0;
  std::uint64_t bits = 0;
  for (int v = 0; v < kPanelVectors; ++v)
    bits |= lane_bits(scores[v] > threshold) << (v * RANKFOLD_LANES);
  return bits;
}

void score_panel(const PanelJob& job) {
  const FlushDenormals flush;
  const auto* const biases = reinterpret_cast<const Widest*>(job.panel);
  for_each_band(job.count, [=]<int kRows>(std::int64_t first) {
    const float* users[kRows];
    for (int r = 0; r < kRows; ++r) users[r] = job.users[first + r];
    auto* const scores = reinterpret_cast<Widest*>(job.scores + first * kPanelItems);
    multiply_band<Widest, kRows>(
        {0, kPanelVectors}, whole_depth(job.rank),
        [&](int r, std::int64_t k) { return users[r][k]; },
        [=](std::int64_t k) { return biases + (k + 1) * kPanelVectors; },
        [=](int r, std::int64_t v, Widest dots) {
          scores[r * kPanelVectors + v] = dots + biases[v];
        });
    for (std::int64_t r = 0; r < kRows; ++r) {
      job.hits[first + r] = above(scores + r * kPanelVectors, job.thresholds[first + r]);
    }
  });
}

}  // namespace
}  // namespace rankfold::kernels
