#pragma once

#include "kernels/simd.h"

namespace rankfold::kernels {
namespace {

void sweep_features(const FeatureJob& job) {
  constexpr int kVectors = kFeatureLanes / RANKFOLD_LANES;
  const FlushDenormals flush;
  const Shape<Widest, kVectors> shape{kFeatureLanes};
  const auto [offsets, rows, values, begin, end] = job.features;
  float* const residuals = job.residuals;
  for (auto feature = begin; feature < end; ++feature) {
    const std::int64_t first = offsets[feature];
    const std::int64_t last = offsets[feature + 1];
    Widest sums[4][kVectors] = {};
    const auto add = [&](int j, std::int64_t k) {
      for (int v = 0; v < kVectors; ++v) sums[j][v] += values[k] * shape.row(residuals, rows[k])[v];
    };
    std::int64_t k = first;
    for (; k + 4 <= last; k += 4) {
      for (int j = 0; j < 4; ++j) add(j, k + j);
    }
    for (; k < last; ++k) add(0, k);

    Widest changes[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      Widest& weight = shape.row(job.weights, feature)[v];
      const Widest ratio = shape.row(job.penalties, 0)[v];
      const Widest ease = 1 / (job.squares[feature] + ratio);
      const Widest pull = sums[0][v] + sums[1][v] + sums[2][v] + sums[3][v] - ratio * weight;
      changes[v] = job.overshoot * ease * pull;
      if (job.normals != nullptr) {
        Widest deviation = ease * shape.row(job.variances, 0)[v];
        for (int j = 0; j < RANKFOLD_LANES; ++j) deviation[j] = __builtin_sqrtf(deviation[j]);
        changes[v] += deviation * shape.row(job.normals, feature - begin)[v];
      }
      weight += changes[v];
    }
#pragma GCC unroll 4
    for (k = first; k < last; ++k) {
      const float value = values[k];
      Widest* const residual = shape.row(residuals, rows[k]);
      for (int v = 0; v < kVectors; ++v) residual[v] -= value * changes[v];
    }
  }
}

}  // namespace
}  // namespace rankfold::kernels
