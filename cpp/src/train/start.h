// Where the factor models of ratings begin, in standard units.
#pragma once

#include <limits>
#include <optional>

#include "rankfold/train.h"
#include "solve/side.h"
#include "solve/summary.h"
#include "support/team.h"

namespace rankfold {

struct Start {
  Side users;  // The biases are 0 in a model without them.
  Side items;
  double user_bias_penalty;
  double item_bias_penalty;
  double noise;  // The standard deviation of what biases leave.
  double plateau = std::numeric_limits<double>::infinity();  // See Landmarks.
};

/// What the caller set for one side.
struct SideOptions {
  std::optional<double> reg;
  std::optional<double> learning_rate;
};

inline std::optional<double> user_reg(const FactorOptions& all) {
  return all.reg_user ? all.reg_user : all.reg;
}
inline std::optional<double> item_reg(const FactorOptions& all) {
  return all.reg_item ? all.reg_item : all.reg;
}

inline SideOptions user_options(const DescentOptions& all) {
  return {user_reg(all), all.learning_rate_user ? all.learning_rate_user : all.learning_rate};
}

inline SideOptions item_options(const DescentOptions& all) {
  return {item_reg(all), all.learning_rate_item ? all.learning_rate_item : all.learning_rate};
}

/// The units of Init::kUniform's range.
enum class Units : std::uint8_t { kStandard, kRatings };

Start make_start(const Ratings& train, const Summary& summary, const FactorOptions& options,
                 Units uniform_units, const Team& team);

}  // namespace rankfold
