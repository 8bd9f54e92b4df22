// Stochastic gradient descent over a grid of tiles. Each tile on a diagonal is one task, and the
// diagonals run in turn, so the result is the same whichever threads run the tasks.
#include <algorithm>
#include <cmath>

#include "kernels/kernels.h"
#include "rankfold/errors.h"
#include "rankfold/train.h"
#include "support/random.h"
#include "train/epochs.h"
#include "train/sgd_side.h"
#include "train/start.h"
#include "train/tiles.h"

namespace rankfold {
namespace {

constexpr float kBiasShare = 0.5F;    // The biases start close to their best, so they step less.
constexpr float kLongestStep = 0.3F;  // Of rate * weight. A heavy rating would overshoot beyond it.
constexpr int kMostRestarts = 12;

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
    const double per_rating =
        (starts_small() ? 0.28 : 0.35) * start_.noise * std::pow(sparseness, 0.7);
    return {.scale = per_rating * std::pow(usual_count, 0.25), .power = 0.75};
  }

  const SgdOptions& options_;
  const Start& start_;
  bool validated_;
  double caution_;
  double per_user_;
  double per_item_;
};

class Sgd final : public Trainer {
 public:
  Sgd(const Tiles& tiles, const Start& start, const Summary& summary, const SgdOptions& options,
      const SettingsChooser& choose, const Team& team)
      : tiles_(tiles),
        options_(options),
        team_(team),
        first_errors_(start.noise * start.noise * summary.count),
        greatest_rate_(std::max(choose.users().rate.at(1), choose.items().rate.at(1))),
        users_(start.users, summary.users, tiles.user_slots(), choose.users(), team),
        items_(start.items, summary.items, tiles.item_slots(), choose.items(), team) {}

  Loss run_epoch(int epoch) override {
    rate_ = 1 - static_cast<float>(epoch) / static_cast<float>(options_.epochs);
    travelled_ += rate_;
    bias_rate_ = options_.biases ? kBiasShare * rate_ : 0;
    users_.begin_epoch(rate_, bias_rate_, noise_share_);
    items_.begin_epoch(rate_, bias_rate_, noise_share_);

    const int blocks = tiles_.blocks();
    const Shuffle diagonals(blocks, Random(options_.seed).stream(2).stream(epoch));
    double errors = 0;
    for (int turn = 0; turn < blocks; ++turn) {
      errors += team_.parallel_sum(Cuts::every(1, blocks), [&](auto user_block, auto /*end*/) {
        return run_tile(user_block, (user_block + diagonals[turn]) % blocks);
      });
    }
    noise_share_ =
        errors < first_errors_ ? static_cast<float>(std::sqrt(errors / first_errors_)) : 1;
    return {errors};
  }

  void export_to(Side& users, Side& items) const override {
    users = users_.to_side();
    items = items_.to_side();
  }

  FoldInRule fold_in_rule() const override {
    return {.users = users_.penalty_after(travelled_, noise_share_),
            .items = items_.penalty_after(travelled_, noise_share_),
            .biases = options_.biases,
            .is_exact = false};
  }

 private:
  // In slices, to notice a cancellation and to keep the kernel's sum of floats short.
  double run_tile(std::int64_t user_block, std::int64_t item_block) {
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
          .user_states = users_.states(),
          .item_states = items_.states(),
          .stride = users_.stride(),
          .rate = rate_,
          .bias_rate = bias_rate_,
          .heaviest = std::max(kLongestStep / (rate_ * greatest_rate_), 1.0F),
      });
    }
    return errors;
  }

  const Tiles& tiles_;
  const SgdOptions& options_;
  const Team& team_;
  double first_errors_;  // Those of the biases alone.
  float greatest_rate_;
  SgdSide users_;
  SgdSide items_;
  float rate_ = 1;        // This epoch's step, as a share of the first's.
  double travelled_ = 0;  // The sum of those shares.
  float bias_rate_ = 0;
  float noise_share_ = 1;
};

}  // namespace

Model fit(const Ratings& train, const SgdOptions& options, const FitContext& context) {
  validate(options);
  return Team::run(context, train.size() * (options.rank + 3), [&](const Team& team) {
    const Summary summary(train.by_user, options.biases, team);
    const Start start = make_start(train, summary, options, Units::kStandard, team);
    const Tiles tiles(train.by_user, summary,
                      options.blocks.value_or(Tiles::default_blocks(train.by_user)), team);

    // A few huge ratings can upset any step. If it is ours, start again with a smaller.
    const bool step_is_ours =
        !user_options(options).learning_rate && !item_options(options).learning_rate;
    for (int restarts = 0;; ++restarts) {
      const SettingsChooser choose(train, summary, options, start, context.validation != nullptr,
                                   std::pow(0.25, restarts));
      Sgd trainer(tiles, start, summary, options, choose, team);
      try {
        return run_epochs(trainer, rating_model(train, summary, options, options.clip), summary,
                          options, {.plateau = start.plateau}, context, team);
      } catch (const DivergenceError&) {
        if (!step_is_ours || restarts == kMostRestarts) throw;
      }
    }
  });
}

}  // namespace rankfold
