// Masked full-batch descent on  sum w e^2 + penalties.  An epoch steps the users, then the items
// from the errors of the new users.
#include <cmath>
#include <utility>

#include "data/sparse.h"
#include "kernels/kernels.h"
#include "rankfold/train.h"
#include "train/epochs.h"
#include "train/start.h"

namespace rankfold {
namespace {

constexpr double kDefaultTol = 1e-5;
// A bias is far stiffer than a factor; an equal share of the best step would hold the factors back.
constexpr double kBiasShare = 0.2;

// The weight of the row that a rating is in, averaged over the ratings.
double usual_weight(const std::vector<RowTotal>& rows) {
  double weight = 0;
  double squares = 0;
  for (const RowTotal& row : rows) {
    weight += row.weight;
    squares += row.weight * row.weight;
  }
  return squares / weight;
}

struct StepTotals : kernels::DescentResult {
  void operator+=(const StepTotals& other) {
    errors_before += other.errors_before;
    penalty_after += other.penalty_after;
  }
};

/// The step of one side. Its settings are in standard units.
struct HalfStep {
  SparseMatrix ratings;
  Cuts cuts;
  float penalty = 0;
  float bias_penalty = 0;
  float rate = 0;
  float bias_share = 0;

  StepTotals run(const Side& own, const Side& other, Side& next, const Team& team) const {
    return team.parallel_sum(cuts, [&](auto begin, auto end) {
      return StepTotals{kernels::active().descend({
          .ratings = {ratings.offsets.data(), ratings.indices.data(), ratings.values.data(),
                      ratings.weights.empty() ? nullptr : ratings.weights.data(), begin, end},
          .own = {own.factors.row(0), own.biases.data()},
          .other = {other.factors.row(0), other.biases.data()},
          .next_factors = next.factors.row(0),
          .next_biases = next.biases.data(),
          .stride = own.factors.stride(),
          .penalty = penalty,
          .bias_penalty = bias_penalty,
          .rate = rate,
          .bias_share = bias_share,
      })};
    });
  }
};

class GradientDescent final : public Trainer {
 public:
  GradientDescent(const Ratings& train, const Summary& summary,
                  const GradientDescentOptions& options, const Team& team)
      : team_(team) {
    Start start = make_start(train, summary, options, Units::kRatings, team);
    users_ = std::move(start.users);
    items_ = std::move(start.items);
    next_users_ = users_;

    // A factor survives its penalty only if it stands out from the noise, whose largest singular
    // value grows as noise * (sqrt(ratings a user) + sqrt(ratings an item)). Without biases the
    // penalty also drags the mean towards zero, so it is lighter.
    const double default_penalty =
        (options.biases ? 0.65 : 0.15) * start.noise *
        (std::sqrt(usual_weight(summary.users)) + std::sqrt(usual_weight(summary.items)));

    // Factors scale as sqrt(spread) and biases as spread; the rest follows from the objective.
    const auto half_step = [&](SparseMatrix ratings, std::optional<double> reg,
                               std::optional<double> rate, double bias_penalty) {
      if (!reg) reg = options.reg;
      if (!rate) rate = options.learning_rate;
      const double bias_share = rate ? summary.per_spread : kBiasShare;
      Cuts cuts = row_cuts(ratings, 4 + options.rank / 8);
      return HalfStep{std::move(ratings),
                      std::move(cuts),
                      static_cast<float>(reg ? *reg * summary.per_spread : default_penalty),
                      static_cast<float>(bias_penalty),
                      static_cast<float>(2 * rate.value_or(0) * summary.spread),
                      static_cast<float>(options.biases ? bias_share : 0)};
    };
    user_step_ = half_step(standardised(train.by_user, summary, team), options.reg_user,
                           options.learning_rate_user, start.user_bias_penalty);
    item_step_ = half_step(transpose(user_step_.ratings, team), options.reg_item,
                           options.learning_rate_item, start.item_bias_penalty);

    pending_ = user_step_.run(users_, items_, next_users_, team_);
    starting_errors_ = pending_.errors_before;
  }

  // The users' step is worked out an epoch early, because its pass yields the errors for free.
  Loss run_epoch(int /*epoch*/) override {
    std::swap(users_, next_users_);
    const double penalties =
        pending_.penalty_after + item_step_.run(items_, users_, items_, team_).penalty_after;
    pending_ = user_step_.run(users_, items_, next_users_, team_);
    return {pending_.errors_before, penalties};
  }

  void export_to(Side& users, Side& items) const override {
    users = users_;
    items = items_;
  }

  double starting_errors() const override { return starting_errors_; }

 private:
  const Team& team_;
  HalfStep user_step_;
  HalfStep item_step_;
  Side users_;
  Side items_;
  Side next_users_;
  StepTotals pending_{};
  double starting_errors_ = 0;
};

}  // namespace

Model fit(const Ratings& train, const GradientDescentOptions& options, const FitContext& context) {
  validate(options);
  const Team team(context);
  const Summary summary(train.by_user, options.biases, team);
  GradientDescent trainer(train, summary, options, team);
  return run_epochs(trainer, train, summary, options, kDefaultTol, context, team);
}

}  // namespace rankfold
