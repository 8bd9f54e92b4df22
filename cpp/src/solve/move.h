// How a solver moves an unknown: to its best value, or to a draw from its posterior.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/kernels.h"
#include "rankfold/array.h"
#include "support/random.h"

namespace rankfold {

/// With the slope g and the curvature h of the log posterior, an unknown moves by
///   overshoot g / h + sqrt(overshoot (2 - overshoot) / h) noise.
struct Move {
  std::optional<Random> random{};  // Unset: no noise.
  float overshoot = 1;
  bool learns = false;  // Whether the penalties follow. Priors needs draws for that.

  Move stream(std::uint64_t key) const {
    return {random ? std::optional(random->stream(key)) : std::nullopt, overshoot, learns};
  }
  float noise_variance() const { return random ? overshoot * (2 - overshoot) : 0; }
};

/// Room for a kernel that works in runs.
inline std::int64_t whole_runs(std::int64_t count) {
  return (count + kernels::kRun - 1) / kernels::kRun * kernels::kRun;
}

inline Array<float> normals(Random random, std::int64_t count) {
  Array<float> draws(whole_runs(count));
  kernels::active().fill_normals(random.bits(), count, draws.data());
  return draws;
}

/// The penalty on `count` values, given the sum of their squares. Its prior is worth two more
/// values, whose square is `usual`.
inline float draw_penalty(double count, double squares, double usual, Random& random) {
  return static_cast<float>(random.gamma(1 + count / 2, usual + squares / 2));
}

/// The mean of the samples since the last restart.
class RunningMean {
 public:
  void add(std::span<const float> sample, bool restarts) {
    count_ = restarts ? 1 : count_ + 1;
    means_.resize(sample.size());
    const float share = 1 / static_cast<float>(count_);
    for (std::size_t k = 0; k < sample.size(); ++k) means_[k] += share * (sample[k] - means_[k]);
  }

  std::span<const float> values() const { return means_; }

 private:
  std::vector<float> means_;
  int count_ = 0;
};

}  // namespace rankfold
