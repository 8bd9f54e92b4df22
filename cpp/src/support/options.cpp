#include "rankfold/options.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/kernels.h"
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

void check_count(const char* name, int count) {
  require(count >= 1, name, " must be at least 1, not ", count);
}

void check_rank(int rank) {
  require(rank >= 1 && rank <= kMaxRank, "rank must be from 1 to ", kMaxRank, ", not ", rank);
}

void check_epochs(const EpochOptions& options) {
  require(options.epochs >= 0, "epochs must be at least 0, not ", options.epochs);
  check_count("patience", options.patience);
  check_range("tol", options.tol, 0, kHuge);
  check_range("reg", options.reg, 0, kHuge);
}

void check_reg_scale(const auto& options) {
  check_range("reg_scale", options.reg_scale, 1e-3, 1e3);
  require(!options.reg_scale || !options.reg, "reg_scale scales the default: give it or reg");
}

void check_ratings(const RatingOptions& options) {
  check_epochs(options);
  check_range("reg_user_bias", options.reg_user_bias, 0, kHuge);
  check_range("reg_item_bias", options.reg_item_bias, 0, kHuge);
}

void check_factors(const FactorOptions& options) {
  check_ratings(options);
  check_rank(options.rank);
  check_reg_scale(options);
  check_range("reg_user", options.reg_user, 0, kHuge);
  check_range("reg_item", options.reg_item, 0, kHuge);
  for (const auto* start : {&options.user_start, &options.item_start}) {
    require(std::ranges::all_of(*start, [](float x) { return std::isfinite(x); }),
            "init must hold finite numbers");
  }
}

void check_descent(const DescentOptions& options) {
  check_factors(options);
  check_range("learning_rate", options.learning_rate, 1 / kHuge, kHuge);
  check_range("learning_rate_user", options.learning_rate_user, 1 / kHuge, kHuge);
  check_range("learning_rate_item", options.learning_rate_item, 1 / kHuge, kHuge);
}

void check(const PopularOptions& /*options*/) {}

void check(const BaselineOptions& options) { check_ratings(options); }

void check(const GradientDescentOptions& options) { check_descent(options); }

void check(const SgdOptions& options) {
  check_descent(options);
  check_range("blocks", options.blocks, 1, kMaxBlocks);
}

void check(const SvdppOptions& options) {
  check(static_cast<const SgdOptions&>(options));
  check_range("rank", options.rank, 1, kMaxRank - 2);  // As in TwoLevelOptions.
  check_range("reg_implicit", options.reg_implicit, 1 / kHuge, kHuge);
}

void check(const TimeSvdppOptions& options) {
  check(static_cast<const SvdppOptions&>(options));
  check_range("reg_drift", options.reg_drift, 1 / kHuge, kHuge);
}

void check(const BayesianOptions& options) {
  check_range("rank", options.rank, 1, kMaxSampledRank);
  check_range("kept_rank", options.kept_rank, 1, 4 * kMaxSampledRank);
  require(options.epochs >= 0, "epochs must be at least 0, not ", options.epochs);
  check_range("burn_in", options.burn_in, 0, options.epochs - 1);
  check_count("patience", options.patience);
}

void check(const AlsOptions& options) {
  check_factors(options);
  check_range("steps", options.steps, 1, kMaxSteps);
}

void check(const ImplicitAlsOptions& options) {
  check_epochs(options);
  check_rank(options.rank);
  check_reg_scale(options);
  check_range("alpha", options.alpha, 0, kHuge);
  check_range("steps", options.steps, 1, kMaxSteps);
}

void check(const BprOptions& options) {
  check_epochs(options);
  check_rank(options.rank);
  check_range("learning_rate", options.learning_rate, 1 / kHuge, kHuge);
  check_range("blocks", options.blocks, 1, kMaxBlocks);
}

void check_words(const auto& options) {
  check_range("missing_weight", options.missing_weight, 1e-6, 1);
  check_count("max_words", options.max_words);
}

void check_text(const TextOptions& options) {
  check_words(options);
  check_range("text_rank", options.text_rank, 1, kMaxRank);
  check_count("text_epochs", options.text_epochs);
  check_range("text_reg", options.text_reg, 1e-6, kHuge);
}

void check(const WtmfOptions& options) {
  check_words(options);
  check_rank(options.rank);
  check_count("epochs", options.epochs);
  check_range("reg", options.reg, 1e-6, kHuge);
}

void check(const TwoLevelOptions& options) {
  check_factors(options);
  check_range("rank", options.rank, 1, kMaxRank - 2);  // The regression has two more columns.
  check_text(options);
  check_count("neighbours", options.neighbours);
  check_range("alpha", options.alpha, 0, kHuge);
}

void check(const ContentBasedOptions& options) {
  check_text(options);
  check_range("reg", options.reg, 0, kHuge);
}

void check(const KnnOptions& options) {
  check_count("neighbours", options.neighbours);
  check_range("shrinkage", options.shrinkage, 0, kHuge);
  check_range("damping", options.damping, 0, kHuge);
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
  std::visit([](const auto& chosen) { check(chosen); }, options);
}

}  // namespace rankfold
