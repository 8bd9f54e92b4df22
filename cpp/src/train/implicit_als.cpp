// Weighted least squares on every cell (Hu, Koren and Volinsky 2008): an event aims at 1 with its
// confidence as the weight, and every other cell aims at 0 with a weight of 1.
#include <algorithm>
#include <cmath>
#include <utility>

#include "data/sparse.h"
#include "rankfold/train.h"
#include "solve/confidence.h"
#include "train/alternation.h"
#include "train/clustered.h"
#include "train/epochs.h"
#include "train/events.h"

namespace rankfold {
namespace {

// The sparser the events, the more each must weigh against the missing cells.
double default_excess(const Summary& summary) {
  const double cells =
      static_cast<double>(summary.users.size()) * static_cast<double>(summary.items.size());
  return std::min(0.5 * std::sqrt(cells / summary.count), 20.0);
}

// The tenth longest, so that a few robots do not set the penalty.
double long_row(const std::vector<RowTotal>& rows) {
  const RowOrder order(rows);
  return static_cast<double>(rows[order.rows[std::min<std::size_t>(9, rows.size() / 10)]].count);
}

// A factor survives only if its singular value exceeds penalty / confidence, and chance alone gives
// ones that grow with the root of a long row's count. On large data the rank is the tighter limit.
// Users with only two or three events would have them memorised, and need more.
double default_penalty(const Summary& summary, double mean_excess) {
  const double chance = std::sqrt(long_row(summary.users)) + std::sqrt(long_row(summary.items));
  const double per_user = std::max(summary.count / static_cast<double>(summary.users.size()), 1.0);
  return (1 + mean_excess) * std::min(0.25 * chance, 25.0) * (1 + 4 / (per_user * per_user));
}

/// The events with their confidences as weights, and no values.
struct Confidences {
  SparseDraft by_user;
  double alpha;
  double mean_excess;  // The mean confidence, less 1.

  Confidences(const Events& events, const ImplicitAlsOptions& options, const Team& team) {
    const SparseMatrix& all = events.by_user();
    const Summary& summary = events.summary();
    by_user = draft_like(all, false, true);

    // Strengths are held as shares of the greatest value's, so that no product overflows.
    const double greatest = strength(summary.highest, options.confidence, summary.lowest);
    const Cuts cuts = Cuts::every(kGrain, all.size());
    const double own_total = team.parallel_sum(cuts, [&](auto begin, auto end) {
      std::copy(&all.indices[begin], all.indices.data() + end, &by_user.indices[begin]);
      return with_weights(all, summary.mean_weight, [&](auto weight_of) {
        double sum = 0;
        for (auto k = begin; k < end; ++k) {
          const float value = all.values[k];
          const double share = value == summary.highest
                                   ? 1
                                   : strength(value, options.confidence, summary.lowest) / greatest;
          sum += by_user.weights[k] = static_cast<float>(weight_of(k) * share);
        }
        return sum;
      });
    });

    const double total = summary.cluster.total(own_total);
    mean_excess =
        options.alpha ? *options.alpha * greatest * total / summary.count : default_excess(summary);
    const double scale = mean_excess * summary.count / total;
    team.parallel_for(cuts, [&](auto begin, auto end) {
      for (auto k = begin; k < end; ++k) {
        by_user.weights[k] =
            static_cast<float>(std::min(1 + scale * by_user.weights[k], kMostConfidence));
      }
    });
    alpha = scale / greatest;
    mean_excess = std::min(mean_excess, kMostConfidence);
  }
};

class ImplicitAls final : public Trainer {
 public:
  ImplicitAls(Confidences confidences, const Summary& summary, const ImplicitAlsOptions& options,
              const Team& team)
      : halves_(std::move(confidences.by_user), summary, options.rank, options.solver,
                options.steps, team),
        objective_{
            .penalty = static_cast<float>(options.reg.value_or(
                options.reg_scale.value_or(1) * default_penalty(summary, confidences.mean_excess))),
            .missing_weight = 1},
        rule_{.target = options.confidence == Confidence::kLog ? FoldInRule::Target::kLogCount
                                                               : FoldInRule::Target::kLinearCount,
              .users = {objective_.penalty},
              .items = {objective_.penalty},
              .alpha = confidences.alpha,
              .least_value = summary.lowest},
        starting_errors_(summary.count * (1 + confidences.mean_excess)) {
    // The users are solved first, so only the items need a start.
    const auto zero = [](Random& /*stream*/) { return 0.0F; };
    const auto draw = [scale = 1 / std::sqrt(static_cast<float>(options.rank))](Random& stream) {
      return scale * stream.bell();
    };
    const auto side = [&](const std::vector<RowTotal>& rows, const auto& element) {
      return Side{
          Array<float>(rows.size(), 0),
          random_factors(std::ssize(rows), options.rank, Random(options.seed), team, element)};
    };
    users_ = side(summary.users, zero);
    items_ = side(summary.items, draw);
  }

  Loss run_epoch(int /*epoch*/) override {
    const double user_penalties = halves_.solve_users(users_, items_, objective_).penalties;
    const Loss loss = halves_.solve_items(items_, users_, objective_);
    return {loss.errors, loss.penalties + user_penalties};
  }

  void export_to(Side& users, Side& items) const override {
    users = users_;
    items = items_;
  }

  FoldInRule fold_in_rule() const override { return rule_; }

  double starting_errors() const override { return starting_errors_; }

 private:
  Alternation halves_;
  RowObjective objective_;
  FoldInRule rule_;
  double starting_errors_;
  Side users_;
  Side items_;
};

}  // namespace

Model fit(const Ratings& train, const ImplicitAlsOptions& options, const FitContext& context) {
  return fit(train, options, Cluster(), context);
}

Model fit(const Ratings& train, const ImplicitAlsOptions& options, const Cluster& cluster,
          const FitContext& context) {
  validate(options);
  return Team::run(context, train.size() * (options.rank + 3), [&](const Team& team) {
    const Events events(train, team, cluster);
    const Summary& summary = events.summary();
    ImplicitAls trainer(Confidences(events, options, team), summary, options, team);
    return run_epochs(trainer, event_model(train, summary, options), summary, options,
                      {.remedy = "raise reg"}, context, team);
  });
}

}  // namespace rankfold
