#include "rankfold/options.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <limits>

#include "kernels/kernels.h"
#include "support/require.h"

namespace rankfold {
namespace {

static_assert(kMaxRank <= kernels::kMaxStride);

constexpr double kHuge = 1e20;  // Far beyond any useful penalty or step, and far within a float.
constexpr double kNoLimit = std::numeric_limits<double>::infinity();

struct Limits {
  std::string_view option;
  double least;
  double most;
};

// In every model. Any other number may be from 0 to kHuge.
constexpr Limits kLimits[] = {
    {"rank", 1, kMaxRank},
    {"kept_rank", 1, 4 * kMaxSampledRank},
    {"text_rank", 1, kMaxRank},
    {"epochs", 0, kNoLimit},
    {"text_epochs", 1, kNoLimit},
    {"patience", 1, kNoLimit},
    {"steps", 1, kMaxSteps},
    {"blocks", 1, kMaxBlocks},
    {"neighbours", 1, kNoLimit},
    {"max_words", 1, kNoLimit},
    {"missing_weight", 1e-6, 1},
    {"reg_scale", 1e-3, 1e3},
    {"reg_implicit", 1 / kHuge, kHuge},
    {"reg_drift", 1 / kHuge, kHuge},
    {"text_reg", 1e-6, kHuge},
    {"learning_rate", 1 / kHuge, kHuge},
    {"learning_rate_user", 1 / kHuge, kHuge},
    {"learning_rate_item", 1 / kHuge, kHuge},
};

template <class Value>
void check(const Limits& limits, const Value& value) {
  if constexpr (requires { value.has_value(); }) {
    if (value) check(limits, *value);
  } else if constexpr (std::same_as<Value, int> || std::same_as<Value, double>) {
    const auto [option, least, most] = limits;
    if (value >= least && value <= most) return;
    require(most != kNoLimit, option, " must be at least ", least, ", not ", value);
    require(false, option, " must be from ", least, " to ", most, ", not ", value);
  }
}

void check_limits(const auto& options) {
  for_each_option(options, [](std::string_view option, const auto& value) {
    const auto* const own = std::ranges::find(kLimits, option, &Limits::option);
    check(own == std::end(kLimits) ? Limits{option, 0, kHuge} : *own, value);
  });
}

// What holds in some models only, or between options.
template <class Options>
void check_rules(const Options& options) {
  if constexpr (std::same_as<Options, BayesianOptions>) {
    check({"rank", 1, kMaxSampledRank}, options.rank);
    check({"burn_in", 0, options.epochs - 1.0}, options.burn_in);
  }
  if constexpr (std::derived_from<Options, SvdppOptions> || std::same_as<Options, TwoLevelOptions>)
    check({"rank", 1, kMaxRank - 2}, options.rank);  // Their regression has two more columns.
  if constexpr (std::same_as<Options, WtmfOptions>) {
    check({"epochs", 1, kNoLimit}, options.epochs);
    check({"reg", 1e-6, kHuge}, options.reg);
  }
  if constexpr (requires { options.reg_scale; })
    require(!options.reg_scale || !options.reg, "reg_scale scales the default: give it or reg");
  if constexpr (std::derived_from<Options, FactorOptions>) {
    const auto is_finite = [](float x) { return std::isfinite(x); };
    require(std::ranges::all_of(options.user_start, is_finite) &&
                std::ranges::all_of(options.item_start, is_finite),
            "init must hold finite numbers");
  }
}

template <class... All>
std::array<AnyOptions, sizeof...(All)> defaults(const std::variant<All...>& /*any*/) {
  return {All()...};
}

}  // namespace

std::optional<AnyOptions> options_named(std::string_view name) {
  for (const AnyOptions& options : defaults(AnyOptions())) {
    if (name_of(options) == name) return options;
  }
  return std::nullopt;
}

std::string_view name_of(const AnyOptions& options) {
  return std::visit([]<class Options>(const Options&) { return Options::kName; }, options);
}

void validate(const AnyOptions& options) {
  const auto check_all = [](const auto& chosen) {
    check_rules(chosen);
    check_limits(chosen);
  };
  std::visit(check_all, options);
}

}  // namespace rankfold
