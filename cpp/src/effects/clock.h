// The formulas of time that training and serving share.
#pragma once

#include <algorithm>
#include <cmath>

#include "rankfold/parts.h"

namespace rankfold {

inline constexpr Index kLastBin = 2'000'000'000;

/// Times that are far off share the first or the last.
inline Index bin_at(const TimeBins& bins, double time) {
  return static_cast<Index>(std::clamp((time - bins.start) / bins.width, 0.0, double{kLastBin}));
}

inline float drift_at(const Drift& drift, Index user, double time) {
  const double within = std::max(std::min(time, drift.latest[user]), drift.earliest[user]);
  const auto distance =
      static_cast<float>(std::clamp((within - drift.centres[user]) / drift.unit, -1e3, 1e3));
  return std::copysign(std::pow(std::abs(distance), 0.4F), distance);
}

}  // namespace rankfold
