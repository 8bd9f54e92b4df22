#include "solve/side.h"

#include <cmath>
#include <span>

namespace rankfold {
namespace {

bool multiply(std::span<float> values, double scale, const Team& team) {
  const auto faults =
      team.parallel_sum(Cuts::every(kGrain, std::ssize(values)), [&](auto begin, auto end) {
        int count = 0;
        for (float& value : values.subspan(begin, end - begin)) {
          value *= static_cast<float>(scale);
          count += !std::isfinite(value);
        }
        return std::min(count, 1);
      });
  return faults == 0;
}

}  // namespace

bool rescale(Side& side, double scale, const Team& team) {
  const std::span factors(side.factors.row(0), side.factors.row(side.factors.rows()));
  return multiply(side.biases, scale, team) && multiply(factors, std::sqrt(scale), team);
}

}  // namespace rankfold
