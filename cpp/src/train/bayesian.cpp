// Gibbs sampling. A sweep draws the items, the users, the noise, the time effects and then the
// priors, each given all the rest. docs/bayesian.md has the model.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "content/traits.h"
#include "effects/bins.h"
#include "rankfold/train.h"
#include "sample/chain.h"
#include "sample/latents.h"
#include "sample/mean.h"
#include "solve/fold_in.h"
#include "train/epochs.h"

namespace rankfold {
namespace {

constexpr float kOvershoot = 1.7F;
constexpr int kPlainSweeps = 2;  // From a random start there is no mean to overshoot.
constexpr int kHeldSweeps = 5;   // The factors grow before their penalties are learned.
constexpr int kLargestGroup = 10;
// Users differ more than items in how widely their ratings spread.
constexpr double kUserNoiseShape = 8;
constexpr double kItemNoiseShape = 20;
constexpr float kFirstPrecision = 1.3F;  // The ordinal likelihood keeps it, which fixes its scale.
constexpr double kLeastNoise = 1e-4;
constexpr float kFirstBinPenalty = 70;

int burn_in_of(const BayesianOptions& options) {
  return options.burn_in.value_or(options.epochs / 6);
}

int group_size_of(const BayesianOptions& options) {
  return std::clamp((options.epochs - burn_in_of(options)) / 4, 1, kLargestGroup);
}

// Apart from the streams of small numbers, of which  Random(a).stream(b)  is  Random(b).stream(a).
Random stream_of(const BayesianOptions& options, std::uint64_t purpose) {
  return Random(options.seed).stream(~purpose);
}

/// The ratings by user and by item, without their values, and with weights in standard units.
struct Solvers {
  Solvers(const SparseMatrix& by_user, const Summary& summary, int rank, const Team& team)
      : users(pattern(by_user, summary), rank, Solver::kExact, 0, team),
        items(transpose(users.entries(), team), rank, Solver::kExact, 0, team) {}

  static SparseDraft pattern(const SparseMatrix& by_user, const Summary& summary) {
    SparseDraft draft = draft_like(by_user, false, false);
    std::ranges::copy(by_user.indices, draft.indices.begin());
    draft.weights = standard_weights(by_user, summary);
    return draft;
  }

  RowSolver users;
  RowSolver items;
};

class Gibbs final : public Trainer {
 public:
  Gibbs(const Ratings& train, const Summary& summary, const BayesianOptions& options,
        const Traits& user_traits, const Traits& item_traits, const Team& team)
      : summary_(summary),
        options_(options),
        team_(team),
        solvers_(train.by_user, summary, options.rank, team),
        users_(chain(solvers_.users, solvers_.items, user_traits, kUserNoiseShape, 0)),
        items_(chain(solvers_.items, solvers_.users, item_traits, kItemNoiseShape, 1)),
        by_item_(entries_by_column(train.by_user, team).entries),
        targets_(standard_ratings(train.by_user, summary)),
        item_targets_(train.size()),
        residuals_(targets_),
        mean_(summary, group_size_of(options), options.kept_rank.value_or(2 * (options.rank + 2)),
              team) {
    copy_targets_to_items();
    if (options.time_effects && !train.times.empty()) time_.emplace(train, kFirstBinPenalty, team);
    if (const auto levels = levels_for(options.likelihood, train.by_user, team))
      latents_.emplace(train.by_user, summary, *levels, team);
    keep(true);
  }

  Loss run_epoch(int epoch) override {
    if (summary_.deviation == 0) return {};  // There is nothing to learn, and no noise.
    const Move move{stream_of(options_, 2).stream(epoch), epoch < kPlainSweeps ? 1 : kOvershoot,
                    epoch >= kHeldSweeps};
    items_.draw(users_, item_targets_, precision_, nullptr, move.stream(0));
    users_.draw(items_, targets_, precision_, residuals_.data(), move.stream(1));
    if (!latents_) {
      precision_ = static_cast<float>(move.random->stream(2).gamma(
          1 + summary_.count / 2,
          1 / kFirstPrecision + (users_.errors() + kLeastNoise * summary_.count) / 2));
    }
    const double loss = time_ || latents_ ? draw_targets(move.stream(3)) : errors();

    const int blocks = users_.priors().blocks();
    team_.parallel_for(std::int64_t{2} * blocks, [&](std::int64_t task) {
      Chain& side = task % 2 == 0 ? users_ : items_;
      side.priors().sweep(static_cast<int>(task / 2), side.rows(), move.stream(4 + task % 2));
    });
    keep(epoch <= burn_in_of(options_));
    return {loss};
  }

  // The constant moves an ordinal scale's cuts. Otherwise it goes into the biases, so that either
  // side's add up to about 0 over the ratings, as a pair with an unknown id needs.
  void export_to(Side& users, Side& items) const override {
    constant_ = mean_.export_to(users, items);
    if (latents_) return;
    double shift = 0;
    for (std::size_t item = 0; item < items.biases.size(); ++item)
      shift += items.biases[item] * summary_.items[item].weight / summary_.count;
    for (float& bias : items.biases) bias -= static_cast<float>(shift);
    for (float& bias : users.biases) bias += static_cast<float>(shift + constant_);
  }

  FoldInRule fold_in_rule() const override { return {.biases = true, .is_exact = false}; }

  void add_parts(Model& model) const override {
    Uncertainty& uncertainty = model.uncertainty.emplace(mean_.doubts(model));
    uncertainty.noise = summary_.deviation == 0 ? 0 : noise_.values()[0];
    uncertainty.noise *=
        users_.export_noises(uncertainty.users) * items_.export_noises(uncertainty.items);
    if (latents_)
      model.ordinal =
          latents_->scale(summary_.offset - summary_.spread * constant_, summary_.spread);
    if (time_) time_->add_to(model);
  }

  // A sample of a poor start can miss a few heavy ratings by any amount.
  double starting_errors() const override { return std::numeric_limits<double>::infinity(); }

 private:
  Chain chain(const RowSolver& own, const RowSolver& other, const Traits& traits,
              double noise_shape, int stream) const {
    FeatureGroups features = traits.groups();
    for (SparseMatrix& group : activity_features(own.entries()))
      features.push_back(std::move(group));
    if (options_.implicit) features.push_back(implicit_features(other.entries(), team_));
    const int rank = options_.rank;
    const auto scale = static_cast<float>(0.1 * summary_.deviation);
    const Random random = stream_of(options_, stream);
    Factors start =
        fill_factors(own.entries().rows(), rank + 2, team_, [&](std::int64_t row, float* out) {
          Random draws = random.stream(row);
          for (int k = 0; k < rank + 2; ++k) out[k] = k < rank ? scale * draws.bell() : 0;
        });
    return {own, std::move(start), features, noise_shape, team_};
  }

  double errors() const {
    return squared_errors(residuals_, solvers_.users.entries().weights, team_);
  }

  // A target is what the factors and biases must explain: the rating, or its noisy score, less its
  // time effects. It changes as its residual does. Returns the errors.
  double draw_targets(const Move& move) {
    const SparseMatrix& by_user = solvers_.users.entries();
    precisions_.resize(by_user.size());
    team_.parallel_for(row_cuts(by_user), [&](auto begin, auto end) {
      const auto item_precisions = items_.precisions();
      for (auto user = begin; user < end; ++user) {
        const float own = precision_ * users_.precisions()[user];
        for (auto k = by_user.offsets[user]; k < by_user.offsets[user + 1]; ++k) {
          precisions_[k] = own * item_precisions[by_user.indices[k]] * by_user.weight(k);
          targets_[k] -= residuals_[k];
        }
      }
    });
    if (time_) time_->sweep(residuals_, precisions_, move.stream(0));
    const double loss =
        latents_ ? latents_->sweep(residuals_, precisions_, move.random->stream(1)) : errors();
    team_.parallel_for(Cuts::every(kGrain, by_user.size()), [&](auto begin, auto end) {
      for (auto k = begin; k < end; ++k) targets_[k] += residuals_[k];
    });
    copy_targets_to_items();
    return loss;
  }

  void copy_targets_to_items() {
    team_.parallel_for(Cuts::every(kGrain, std::ssize(targets_)), [&](auto begin, auto end) {
      for (auto k = begin; k < end; ++k) item_targets_[k] = targets_[by_item_[k]];
    });
  }

  // Weights may say what matters, such as what is recent, and not what is precise. So the noise
  // that intervals use is measured without them.
  float rating_noise() const {
    const SparseMatrix& by_user = solvers_.users.entries();
    if (by_user.weights.empty() || latents_) return 1 / precision_;
    const double errors = team_.parallel_sum(row_cuts(by_user), [&](auto begin, auto end) {
      double sum = 0;
      for (auto user = begin; user < end; ++user) {
        for (auto k = by_user.offsets[user]; k < by_user.offsets[user + 1]; ++k) {
          if (by_user.weights[k] > 0)
            sum += users_.precisions()[user] * items_.precisions()[by_user.indices[k]] *
                   residuals_[k] * residuals_[k];
        }
      }
      return sum;
    });
    return static_cast<float>(errors / summary_.count);
  }

  void keep(bool restarts) {
    mean_.add(users_.rows(), items_.rows(), restarts);
    const float noise = rating_noise();
    noise_.add({&noise, 1}, restarts);
    users_.keep(restarts);
    items_.keep(restarts);
    if (time_) time_->keep(restarts);
    if (latents_) latents_->keep(restarts);
  }

  const Summary& summary_;
  const BayesianOptions& options_;
  const Team& team_;
  Solvers solvers_;
  Chain users_;
  Chain items_;
  float precision_ = kFirstPrecision;
  std::optional<TimeSolver> time_;
  std::optional<Latents> latents_;
  Array<std::int64_t> by_item_;  // For each of the items' entries, the same one of the users'.
  Array<float> targets_;
  Array<float> item_targets_;
  Array<float> residuals_;
  Array<float> precisions_;
  SampleMean mean_;
  RunningMean noise_;
  mutable double constant_ = 0;  // From export_to(), for the add_parts() that follows it.
};

}  // namespace

Model fit(const Ratings& train, const BayesianOptions& options, const FitContext& context) {
  validate(options);
  const std::int64_t rows = std::int64_t{train.users.size()} + train.items.size();
  return Team::run(context, (train.size() + 8 * rows) * 2 * options.rank, [&](const Team& team) {
    const Summary summary(train.by_user, true, team);
    const Traits user_traits(train, Role::kUser, context.user_features, team);
    const Traits item_traits(train, Role::kItem, context.item_features, team);
    EpochOptions schedule;
    schedule.epochs = options.epochs;
    schedule.patience = options.patience;
    // One draw scores worse than the start does; only the mean of many is worth keeping.
    const Landmarks landmarks{.first_candidate = burn_in_of(options) + 4 * group_size_of(options)};
    Gibbs trainer(train, summary, options, user_traits, item_traits, team);
    Model model = run_epochs(trainer, rating_model(train, summary, options, options.clip), summary,
                             schedule, landmarks, context, team);
    match_fold_in(model, team);
    return item_traits.added_to(user_traits.added_to(std::move(model)));
  });
}

}  // namespace rankfold
