// Where SGD and gradient descent begin, in standard units.
#pragma once

#include "rankfold/train.h"
#include "support/team.h"
#include "train/summary.h"

namespace rankfold {

struct Start {
  Side users;  // The biases are 0 in a model without them.
  Side items;
  double user_bias_penalty;
  double item_bias_penalty;
  double noise;  // The standard deviation of what biases leave, for a rating of weight 1.
};

/// The units of Init::kUniform's range.
enum class Units : std::uint8_t { kStandard, kRatings };

Start make_start(const Ratings& train, const Summary& summary, const FactorOptions& options,
                 Units uniform_units, const Team& team);

}  // namespace rankfold
