// Alternating least squares on ratings: an epoch solves for every user, then for every item.
#include <algorithm>
#include <cmath>
#include <utility>

#include "data/sparse.h"
#include "rankfold/train.h"
#include "train/alternation.h"
#include "train/clustered.h"
#include "train/epochs.h"
#include "train/start.h"
#include "train/ties.h"

namespace rankfold {
namespace {

SparseDraft in_standard_units(const SparseMatrix& by_user, const Summary& summary,
                              const Team& team) {
  SparseDraft matrix = draft_like(by_user, true, !by_user.weights.empty());
  team.parallel_for(Cuts::every(kGrain, by_user.size()), [&](auto begin, auto end) {
    std::copy(&by_user.indices[begin], by_user.indices.data() + end, &matrix.indices[begin]);
    for (auto k = begin; k < end; ++k) matrix.values[k] = summary.standardise(by_user.values[k]);
    for (auto k = begin; k < end && !by_user.weights.empty(); ++k) {
      matrix.weights[k] = static_cast<float>(by_user.weights[k] / summary.mean_weight);
    }
  });
  return matrix;
}

/// One side's penalties, in standard units; docs/models.md explains the default.
class Penalties {
 public:
  Penalties(std::optional<double> reg, double bias_penalty, const std::vector<RowTotal>& rows,
            const Summary& summary, const AlsOptions& options)
      : nonnegative_(options.nonnegative) {
    if (options.biases) bias_penalty_ = static_cast<float>(bias_penalty);
    if (reg) {
      given_ = static_cast<float>(*reg / (summary.spread * summary.mean_weight));
      return;
    }
    // A factor must stand out from the noise, whose singular values grow with the sparseness.
    // Nonnegative factors need more length for the same fit.
    const double sparseness = std::sqrt(static_cast<double>(summary.users.size()) / summary.count) +
                              std::sqrt(static_cast<double>(summary.items.size()) / summary.count);
    const double usual = summary.count / static_cast<double>(rows.size());
    scale_ = options.reg_scale.value_or(1) * (options.nonnegative ? 0.48 : 0.72) * sparseness *
             std::pow(usual, 1 - kPower);
    for (const RowTotal& row : rows)
      scales_.push_back(static_cast<float>(scale_ * std::pow(row.weight, kPower)));
  }

  RowObjective at(double noise) const {
    return {.penalty = given_.value_or(static_cast<float>(noise)),
            .penalty_scales = scales_,
            .bias_penalty = bias_penalty_,
            .nonnegative = nonnegative_};
  }

  FoldInRule::Penalty for_fold_in(double noise) const {
    return {given_.value_or(0), scale_ * noise, kPower, bias_penalty_.value_or(0)};
  }

 private:
  static constexpr double kPower = 0.6;  // Of a row's weight.

  std::optional<float> given_;
  double scale_ = 0;
  std::vector<float> scales_;  // Of the noise, if no penalty is given.
  std::optional<float> bias_penalty_;
  bool nonnegative_;
};

class Als final : public Trainer {
 public:
  Als(const Ratings& train, const Summary& summary, Start start, const AlsOptions& options,
      const Ties* ties, const Team& team)
      : options_(options),
        halves_(in_standard_units(train.by_user, summary, team), summary, options.rank,
                solver(options), options.steps, team),
        user_penalties_(user_reg(options), start.user_bias_penalty, summary.users, summary,
                        options),
        item_penalties_(item_reg(options), start.item_bias_penalty, summary.items, summary,
                        options),
        users_(std::move(start.users)),
        items_(std::move(start.items)),
        count_(summary.count),
        noise_(start.noise) {
    if (ties != nullptr) tied_.emplace(*ties, summary, team);
    if (!options.nonnegative) return;
    for (Factors* factors : {&users_.factors, &items_.factors}) {
      std::for_each(factors->row(0), factors->row(factors->rows()),
                    [](float& x) { x = std::abs(x); });
    }
  }

  Loss run_epoch(int /*epoch*/) override {
    const double user_penalties =
        halves_.solve_users(users_, items_, user_penalties_.at(noise_)).penalties;
    const RowObjective objective = item_penalties_.at(noise_);
    Loss loss = tied_ ? tied_->solve(halves_.item_solver(), items_, users_, objective)
                      : halves_.solve_items(items_, users_, objective);
    loss.penalties += user_penalties;
    // With the penalties: the errors alone also fall when noise is fitted, which would feed itself.
    noise_ = std::min(noise_, std::sqrt((loss.errors + loss.penalties) / count_));
    return loss;
  }

  void export_to(Side& users, Side& items) const override {
    users = users_;
    items = items_;
  }

  FoldInRule fold_in_rule() const override {
    return {.users = user_penalties_.for_fold_in(noise_),
            .items = item_penalties_.for_fold_in(noise_),
            .biases = options_.biases,
            .nonnegative = options_.nonnegative,
            .is_exact = !tied_};
  }

 private:
  static Solver solver(const AlsOptions& options) {
    return options.nonnegative ? Solver::kExact : options.solver;
  }

  const AlsOptions& options_;
  Alternation halves_;
  Penalties user_penalties_;
  Penalties item_penalties_;
  std::optional<TiedItems> tied_;
  Side users_;
  Side items_;
  double count_;
  double noise_;
};

Model run_als(const Ratings& train, const AlsOptions& options, const Ties* ties,
              const Cluster& cluster, const FitContext& context) {
  validate(options);
  return Team::run(context, train.size() * (options.rank + 3), [&](const Team& team) {
    const Summary summary(train.by_user, options.biases, team, cluster);
    Start start = make_start(train, summary, options, Units::kRatings, team);
    const Landmarks landmarks{.plateau = start.plateau, .remedy = "raise reg"};
    Als trainer(train, summary, std::move(start), options, ties, team);
    return run_epochs(trainer, rating_model(train, summary, options, options.clip), summary,
                      options, landmarks, context, team);
  });
}

}  // namespace

Model fit(const Ratings& train, const AlsOptions& options, const FitContext& context) {
  return run_als(train, options, nullptr, Cluster(), context);
}

Model fit(const Ratings& train, const AlsOptions& options, const Ties* ties,
          const FitContext& context) {
  return run_als(train, options, ties, Cluster(), context);
}

Model fit(const Ratings& train, const AlsOptions& options, const Cluster& cluster,
          const FitContext& context) {
  return run_als(train, options, nullptr, cluster, context);
}

}  // namespace rankfold
