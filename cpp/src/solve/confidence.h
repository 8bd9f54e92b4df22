// What an event's value says about it.
#pragma once

#include <cmath>
#include <string>

#include "rankfold/options.h"
#include "rankfold/ratings.h"
#include "support/team.h"

namespace rankfold {

/// Beside a greater weight, floats would lose the missing cells' weight of 1 altogether.
inline constexpr double kMostConfidence = 1e7;

/// An event's confidence is 1 + alpha * its weight * this.
inline double strength(double value, Confidence kind, double least_value) {
  return kind == Confidence::kLinear ? value : std::log1p(value / least_value);
}

[[noreturn]] void refuse_dislike(const std::string& who, float value, const std::string& item);
/// Throws for the first negative value whose weight is not 0.
void refuse_dislikes(const Ratings& events, const Team& team);

}  // namespace rankfold
