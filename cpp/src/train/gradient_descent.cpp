// Masked full-batch descent on  sum w e^2 + penalties.  An epoch steps the users, then the items
// from the errors of the new users.
#include <algorithm>
#include <cmath>
#include <utility>

#include "data/sparse.h"
#include "kernels/kernels.h"
#include "rankfold/train.h"
#include "solve/side.h"
#include "train/epochs.h"
#include "train/slices.h"
#include "train/start.h"

namespace rankfold {
namespace {

constexpr double kDescentTol = 1e-5;
// A bias is far stiffer than a factor; an equal share of the best step would hold the factors back.
constexpr double kBiasShare = 0.2;

// The weight of the row that a rating is in, averaged over the ratings.
double usual_weight(const std::vector<RowTotal>& rows, const Summary& summary) {
  double squares = 0;
  for (const RowTotal& row : rows) squares += row.weight * row.weight;
  return squares / summary.count;
}

// A factor survives its penalty only if it stands out from the noise, whose largest singular
// value grows as noise * (sqrt(ratings a user) + sqrt(ratings an item)). Without biases the
// penalty also drags the mean towards zero, so it is lighter.
double default_penalty(const Summary& summary, double noise, bool biases) {
  return (biases ? 0.65 : 0.15) * noise *
         (std::sqrt(usual_weight(summary.users, summary)) +
          std::sqrt(usual_weight(summary.items, summary)));
}

// One side's settings, in standard units. Factors scale as sqrt(spread) and biases as spread; the
// rest follows from the objective.
kernels::DescentJob settings(const SideOptions& side, double bias_penalty, const Start& start,
                             const Summary& summary, const FactorOptions& options) {
  const double unit = summary.spread * summary.mean_weight;
  const double bias_share = side.learning_rate ? summary.per_spread : kBiasShare;
  kernels::DescentJob job{};
  job.penalty =
      static_cast<float>(side.reg ? *side.reg / unit
                                  : options.reg_scale.value_or(1) *
                                        default_penalty(summary, start.noise, options.biases));
  job.bias_penalty = static_cast<float>(bias_penalty);
  job.rate = static_cast<float>(2 * side.learning_rate.value_or(0) * unit);
  job.bias_share = static_cast<float>(options.biases ? bias_share : 0);
  return job;
}

struct StepTotals : kernels::DescentResult {
  void operator+=(const StepTotals& other) {
    errors_before += other.errors_before;
    penalty_after += other.penalty_after;
  }
};

/// The users' or the items' half of an epoch. Its parameters are in the order of its slices.
class HalfStep {
 public:
  HalfStep(const SparseMatrix& ratings, const RowOrder& order, const RowOrder& other_order,
           const kernels::DescentJob& settings, int rank, const Summary& summary, const Team& team)
      : team_(team),
        order_(order),
        slices_(ratings, order, other_order, summary, team),
        cuts_(Cuts::balanced(slices_.offsets, ratings.size() * (rank + 3) / (2 * kGrain))),
        settings_(settings) {}

  // Rows of zeros follow, to fill the last slice and to be the blank.
  Side to_slices(const Side& side) const {
    const auto source = [&](std::int64_t k) {
      return k < side.factors.rows() ? order_.rows[k] : kUnknown;
    };
    return rearranged(side, side.factors.rows() + 4, source, team_);
  }

  Side from_slices(const Side& side) const {
    return rearranged(
        side, std::ssize(order_.rows), [&](auto row) { return order_.places[row]; }, team_);
  }

  StepTotals run(const Side& own, const Side& other, Side& next) const {
    return team_.parallel_sum(cuts_, [&](auto begin, auto end) {
      kernels::DescentJob job = settings_;
      job.offsets = slices_.offsets.data();
      job.columns = slices_.columns.data();
      job.weights = slices_.weights.empty() ? nullptr : slices_.weights.data();
      job.blank = slices_.blank;
      job.first_slice = begin;
      job.end_slice = end;
      job.own = {own.factors.row(0), own.biases.data()};
      job.other = {other.factors.row(0), other.biases.data()};
      job.next_factors = next.factors.row(0);
      job.next_biases = next.biases.data();
      job.rank = own.factors.rank();
      job.stride = own.factors.stride();
      return StepTotals{kernels::active().descend(job)};
    });
  }

  FoldInRule::Penalty penalty() const {
    return {.least = settings_.penalty, .bias = settings_.bias_penalty};
  }

 private:
  const Team& team_;
  const RowOrder& order_;
  Slices slices_;
  Cuts cuts_;
  kernels::DescentJob settings_;
};

class GradientDescent final : public Trainer {
 public:
  GradientDescent(const Ratings& train, const Summary& summary, const Start& start,
                  const GradientDescentOptions& options, const Team& team)
      : user_order_(summary.users),
        item_order_(summary.items),
        user_step_(
            train.by_user, user_order_, item_order_,
            settings(user_options(options), start.user_bias_penalty, start, summary, options),
            options.rank, summary, team),
        item_step_(
            transpose(train.by_user, team).finish(), item_order_, user_order_,
            settings(item_options(options), start.item_bias_penalty, start, summary, options),
            options.rank, summary, team),
        users_(user_step_.to_slices(start.users)),
        items_(item_step_.to_slices(start.items)),
        next_users_(users_),
        pending_(user_step_.run(users_, items_, next_users_)),
        starting_errors_(pending_.errors_before),
        biases_(options.biases) {}

  // The users' step is worked out an epoch early, because its pass yields the errors for free.
  Loss run_epoch(int /*epoch*/) override {
    std::swap(users_, next_users_);
    const double penalties =
        pending_.penalty_after + item_step_.run(items_, users_, items_).penalty_after;
    pending_ = user_step_.run(users_, items_, next_users_);
    return {pending_.errors_before, penalties};
  }

  void export_to(Side& users, Side& items) const override {
    users = user_step_.from_slices(users_);
    items = item_step_.from_slices(items_);
  }

  FoldInRule fold_in_rule() const override {
    return {.users = user_step_.penalty(),
            .items = item_step_.penalty(),
            .biases = biases_,
            .is_exact = false};
  }

  double starting_errors() const override { return starting_errors_; }

 private:
  RowOrder user_order_;
  RowOrder item_order_;
  HalfStep user_step_;
  HalfStep item_step_;
  Side users_;
  Side items_;
  Side next_users_;
  StepTotals pending_;
  double starting_errors_;
  bool biases_;
};

}  // namespace

Model fit(const Ratings& train, const GradientDescentOptions& options, const FitContext& context) {
  validate(options);
  return Team::run(context, train.size() * (options.rank + 3), [&](const Team& team) {
    const Summary summary(train.by_user, options.biases, team);
    const Start start = make_start(train, summary, options, Units::kRatings, team);
    GradientDescent trainer(train, summary, start, options, team);
    // A fixed step may be so small that the loss hardly moves, far from its minimum.
    const double tol = user_options(options).learning_rate || item_options(options).learning_rate
                           ? 0
                           : kDescentTol;
    return run_epochs(trainer, rating_model(train, summary, options, options.clip), summary,
                      options, {tol, start.plateau}, context, team);
  });
}

}  // namespace rankfold
