#include <algorithm>
#include <cmath>

#include "kernels/kernels.h"
#include "rankfold/train.h"
#include "support/require.h"

namespace rankfold {
namespace {

static_assert(kMaxRank <= kernels::kMaxStride);

// Far beyond any useful penalty or step, and far within a float.
constexpr double kHuge = 1e20;

void check_range(const char* name, std::optional<double> value, double least, double most) {
  if (!value) return;
  require(*value >= least && *value <= most, name, " must be from ", least, " to ", most, ", not ",
          *value);
}

void check_common(const CommonOptions& options) {
  require(options.epochs >= 0, "epochs must be at least 0, not ", options.epochs);
  require(options.patience >= 1, "patience must be at least 1, not ", options.patience);
  check_range("tol", options.tol, 0, kHuge);
  check_range("reg", options.reg, 0, kHuge);
  check_range("reg_user_bias", options.reg_user_bias, 0, kHuge);
  check_range("reg_item_bias", options.reg_item_bias, 0, kHuge);
}

void check_factors(const FactorOptions& options) {
  check_common(options);
  require(options.rank >= 1 && options.rank <= kMaxRank, "rank must be from 1 to ", kMaxRank,
          ", not ", options.rank);
  check_range("reg_user", options.reg_user, 0, kHuge);
  check_range("reg_item", options.reg_item, 0, kHuge);
  check_range("learning_rate", options.learning_rate, 1 / kHuge, kHuge);
  check_range("learning_rate_user", options.learning_rate_user, 1 / kHuge, kHuge);
  check_range("learning_rate_item", options.learning_rate_item, 1 / kHuge, kHuge);
  for (const auto* start : {&options.user_start, &options.item_start}) {
    require(std::ranges::all_of(*start, [](float x) { return std::isfinite(x); }),
            "init must hold finite numbers");
  }
}

}  // namespace

void validate(const BaselineOptions& options) { check_common(options); }

void validate(const GradientDescentOptions& options) { check_factors(options); }

void validate(const SgdOptions& options) {
  check_factors(options);
  check_range("blocks", options.blocks, 1, kMaxBlocks);
}

}  // namespace rankfold
