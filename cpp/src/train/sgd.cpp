#include "train/sgd.h"

#include <algorithm>
#include <cmath>

#include "kernels/kernels.h"
#include "rankfold/errors.h"
#include "rankfold/train.h"
#include "support/random.h"
#include "train/clustered.h"

namespace rankfold {
namespace {

constexpr float kBiasRateShare = 0.5F;  // The biases start close to their best, so they step less.
constexpr float kLongestStep = 0.3F;  // Of rate * weight. A heavy rating would overshoot beyond it.
constexpr int kMostRestarts = 12;
constexpr std::int64_t kCachedFloats = 1 << 19;

/// The step and the penalties for each side; docs/models.md explains the defaults.
class SettingsChooser {
 public:
  SettingsChooser(const Ratings& train, const Summary& summary, const SgdOptions& options,
                  const Start& start, bool validated, double caution)
      : options_(options),
        start_(start),
        validated_(validated),
        caution_(caution),
        per_user_(summary.count / train.users.size()),
        per_item_(summary.count / train.items.size()) {}

  SgdSettings users() const {
    return settings(user_options(options_), start_.user_bias_penalty, per_user_);
  }
  SgdSettings items() const {
    return settings(item_options(options_), start_.item_bias_penalty, per_item_);
  }

 private:
  SgdSettings settings(const SideOptions& side, double bias_penalty, double usual_count) const {
    const auto [reg, rate] = side;
    return {.rate = rate ? PowerLaw{*rate} : default_rate(!reg && !validated_),
            .penalty = reg ? PowerLaw{*reg, 1} : default_penalty(usual_count),
            .bias_penalty = bias_penalty,
            .follows_noise = !reg && starts_small()};
  }

  // From a small start the training error tracks the noise. An SVD has already fitted some of it.
  bool starts_small() const {
    return options_.init == Init::kNormal || options_.init == Init::kUniform;
  }

  // The default penalty counts on a limited distance travelled, so with it more epochs mean
  // finer steps, not a longer way, unless validation will say when to stop.
  PowerLaw default_rate(bool limits_distance) const {
    const double length = std::max(options_.epochs, 10) / 20.0;
    const double scale = caution_ * 0.135 * std::pow(length, limits_distance ? -1 : -0.25);
    return {.scale = scale, .power = -0.2, .offset = 30};
  }

  // Noise alone gives singular values that grow with sparseness, and a factor must beat them.
  PowerLaw default_penalty(double usual_count) const {
    const double sparseness = 1 / std::sqrt(per_user_) + 1 / std::sqrt(per_item_);
    const double per_rating = options_.reg_scale.value_or(1) * (starts_small() ? 0.28 : 0.35) *
                              start_.noise * std::pow(sparseness, 0.7);
    return {.scale = per_rating * std::pow(usual_count, 0.25), .power = 0.75};
  }

  const SgdOptions& options_;
  const Start& start_;
  bool validated_;
  double caution_;
  double per_user_;
  double per_item_;
};

}  // namespace

Sgd::Sgd(const SgdSetup& setup)
    : tiles_(setup.tiles),
      options_(setup.options),
      team_(setup.team),
      cluster_(setup.summary.cluster),
      first_errors_(setup.start.noise * setup.start.noise * setup.summary.count),
      greatest_rate_(std::max(setup.users.rate.at(1), setup.items.rate.at(1))),
      users_(setup.start.users, setup.summary.users, tiles_.user_slots(), setup.users, team_),
      items_(setup.start.items, setup.summary.items, tiles_.item_slots(), setup.items, team_) {}

Loss Sgd::run_epoch(int epoch) {
  rate_ = 1 - static_cast<float>(epoch) / static_cast<float>(options_.epochs);
  travelled_ += rate_;
  bias_rate_ = options_.biases ? kBiasRateShare * rate_ : 0;
  users_.begin_epoch(rate_, bias_rate_, noise_share_);
  items_.begin_epoch(rate_, bias_rate_, noise_share_);

  const Shuffle diagonals(tiles_.blocks(), Random(options_.seed).stream(2).stream(epoch));
  double errors = 0;
  for (int step = 0; step < cluster_.members(); ++step) {
    errors += run_band(cluster_.ahead(step), diagonals);
    if (cluster_.members() == 1) break;
    for (const RawRows rows : items_.moving_parts()) {
      cluster_.send(cluster_.ahead(-1), rows, tiles_.bands()[cluster_.ahead(step)]);
      cluster_.receive(cluster_.ahead(1), rows, tiles_.bands()[cluster_.ahead(step + 1)]);
    }
  }
  errors = cluster_.total(errors);
  noise_share_ = errors < first_errors_ ? static_cast<float>(std::sqrt(errors / first_errors_)) : 1;
  return {errors};
}

// Between epochs each member has the band of its own number.
void Sgd::gather() {
  for (const RawRows rows : users_.moving_parts()) cluster_.all_gather(rows, cluster_.users());
  for (const RawRows rows : items_.moving_parts()) cluster_.all_gather(rows, tiles_.bands());
}

void Sgd::export_to(Side& users, Side& items) const {
  users = users_.to_side();
  items = items_.to_side();
}

FoldInRule Sgd::fold_in_rule() const {
  return {.users = users_.penalty_after(travelled_, noise_share_),
          .items = items_.penalty_after(travelled_, noise_share_),
          .biases = options_.biases,
          .is_exact = false};
}

double Sgd::run_band(int band, const Shuffle& diagonals) {
  const std::int64_t blocks = tiles_.blocks();
  double errors = 0;
  for (int turn = 0; turn < blocks; ++turn) {
    errors += team_.parallel_sum(Cuts::every(1, blocks), [&](auto user_block, auto /*end*/) {
      return run_tile(user_block, band * blocks + (user_block + diagonals[turn]) % blocks);
    });
  }
  return errors;
}

// In slices, to notice a cancellation and to keep the kernel's sum of floats short.
double Sgd::run_tile(std::int64_t user_block, std::int64_t item_block) {
  constexpr std::int64_t kSlice = 1 << 13;
  const std::int64_t end = tiles_.end(user_block, item_block);
  double errors = 0;
  for (auto first = tiles_.begin(user_block, item_block); first < end; first += kSlice) {
    team_.poll();
    errors += kernels::active().sgd({
        .quads = tiles_.quads(first),
        .weights = tiles_.weights(first),
        .count = std::min(kSlice, end - first),
        .users = users_.factors(),
        .items = items_.factors(),
        .user_pulls = users_.pulls(),
        .user_states = users_.states(),
        .item_states = items_.states(),
        .stride = users_.stride(),
        .rate = rate_,
        .bias_rate = bias_rate_,
        .heaviest = std::max(kLongestStep / (rate_ * greatest_rate_), 1.0F),
        .is_cached = tiles_.block_items() * items_.stride() <= kCachedFloats,
    });
  }
  return errors;
}

Model run_sgd(const Ratings& train, const SgdOptions& options, const FitContext& context,
              const Team& team, const Cluster& cluster,
              const std::function<std::unique_ptr<Trainer>(const SgdSetup&)>& make) {
  const Summary summary(train.by_user, options.biases, team, cluster);
  // A few huge ratings can upset any step. If it is ours, start again with a smaller.
  const bool step_is_ours =
      !user_options(options).learning_rate && !item_options(options).learning_rate;
  for (int restarts = 0;; ++restarts) {
    Start start = make_start(train, summary, options, Units::kStandard, team);
    Tiles tiles(train.by_user, summary, options.blocks.value_or(Tiles::default_blocks(summary)),
                team);
    const SettingsChooser choose(train, summary, options, start, context.validation != nullptr,
                                 std::pow(0.25, restarts));
    const auto trainer =
        make({options, summary, start, tiles, choose.users(), choose.items(), team});
    start.users = Side();  // The trainer has its own copies.
    start.items = Side();
    try {
      return run_epochs(*trainer, rating_model(train, summary, options, options.clip), summary,
                        options, {.plateau = start.plateau}, context, team);
    } catch (const DivergenceError&) {
      if (!step_is_ours || restarts == kMostRestarts) throw;
    }
  }
}

Model fit(const Ratings& train, const SgdOptions& options, const FitContext& context) {
  return fit(train, options, Cluster(), context);
}

Model fit(const Ratings& train, const SgdOptions& options, const Cluster& cluster,
          const FitContext& context) {
  validate(options);
  return Team::run(context, train.size() * (options.rank + 3), [&](const Team& team) {
    return run_sgd(train, options, context, team, cluster,
                   [](const SgdSetup& setup) { return std::make_unique<Sgd>(setup); });
  });
}

}  // namespace rankfold
