#include "train/biases.h"

#include <algorithm>

#include "data/sparse.h"

namespace rankfold {
namespace {

// Learned penalties, in ratings of average weight.
constexpr double kFirstPenalty = 3;
constexpr double kLeastBiasPenalty = 0.05;
constexpr double kMostBiasPenalty = 1e4;

double total_squares(const Summary& summary) {
  return summary.count * summary.deviation * summary.deviation;
}

BiasSolver::Biases unsolved(Index rows, std::optional<double> penalty, const Summary& summary) {
  return {std::vector<double>(rows), penalty ? *penalty / summary.mean_weight : kFirstPenalty,
          !penalty};
}

struct RowSums {
  double explained = 0;  // How much the biases lower the squared errors.
  double freedom = 0;
  double squares = 0;

  // One row's bias, given sum w (z - the other side's bias).
  double solve(double residual, double weight, double penalty) {
    if (weight == 0) return 0;
    const double shrink = 1 / (weight + penalty);
    const double bias = residual * shrink;
    freedom += weight * shrink;
    squares += bias * bias;
    return bias;
  }

  void operator+=(const RowSums& other) {
    explained += other.explained;
    freedom += other.freedom;
    squares += other.squares;
  }
};

}  // namespace

BiasSolver::BiasSolver(const SparseMatrix& by_user, const Summary& summary,
                       std::optional<double> user_penalty, std::optional<double> item_penalty,
                       const Team& team)
    : by_user_(by_user),
      summary_(summary),
      team_(team),
      cuts_(scatter_cuts(by_user)),
      rater_biases_(cuts_.parts()),
      users_(unsolved(by_user.rows(), user_penalty, summary)),
      items_(unsolved(by_user.columns, item_penalty, summary)),
      squared_errors_(total_squares(summary)) {}

double BiasSolver::noise() const {
  return squared_errors_ / std::max(summary_.count - users_.freedom - items_.freedom, 1.0);
}

// MacKay's update: the biases' variance is |b|^2 over their effective number. One imagined row
// at the first penalty steadies it on tiny data.
void BiasSolver::learn_penalty(Biases& biases) const {
  if (!biases.learns_penalty || biases.freedom == 0 || noise() == 0) return;
  const double variance = (biases.squares + noise() / kFirstPenalty) / (biases.freedom + 1);
  biases.penalty = std::clamp(noise() / variance, kLeastBiasPenalty, kMostBiasPenalty);
}

void BiasSolver::sweep() {
  learn_penalty(users_);
  learn_penalty(items_);

  // The rows' sums of z are in the summary, so this pass reads only the column indices.
  std::vector<RowSums> parts(cuts_.parts());
  team_.parallel_for(cuts_.parts(), [&](std::int64_t part) {
    rater_biases_[part].assign(by_user_.columns, 0);
    double* const raters = rater_biases_[part].data();
    const double* const item_biases = items_.values.data();
    const Index* const item_of = by_user_.indices.data();
    parts[part] = with_weights(by_user_, summary_.mean_weight, [&](auto weight_of) {
      RowSums sums;
      for (auto user = cuts_.begin(part); user < cuts_.end(part); ++user) {
        const std::int64_t begin = by_user_.offsets[user];
        const std::int64_t end = by_user_.offsets[user + 1];
        if (begin == end) continue;  // Another member's.
        const RowTotal& total = summary_.users[user];
        double rated = 0;
        for (auto k = begin; k < end; ++k) rated += weight_of(k) * item_biases[item_of[k]];
        const double bias = sums.solve(total.sum - rated, total.weight, users_.penalty);
        for (auto k = begin; k < end; ++k) raters[item_of[k]] += weight_of(k) * bias;
        sums.explained += bias * (2 * total.sum - total.weight * bias);
        users_.values[user] = bias;
      }
      return sums;
    });
  });
  RowSums users;
  for (const RowSums& part : parts) users += part;
  users = summary_.cluster.total(users);

  const Cuts item_cuts = Cuts::every(kGrain / cuts_.parts(), by_user_.columns);
  std::vector<double>& raters = rater_biases_[0];
  team_.parallel_for(item_cuts, [&](auto begin, auto end) {
    for (const auto& others : std::span(rater_biases_).subspan(1)) {
      for (auto item = begin; item < end; ++item) raters[item] += others[item];
    }
  });
  summary_.cluster.add_up(raters);
  const RowSums items = team_.parallel_sum(item_cuts, [&](auto begin, auto end) {
    RowSums sums;
    for (auto item = begin; item < end; ++item) {
      const RowTotal& total = summary_.items[item];
      const double residual = total.sum - raters[item];
      const double bias = sums.solve(residual, total.weight, items_.penalty);
      sums.explained += bias * (2 * residual - total.weight * bias);
      items_.values[item] = bias;
    }
    return sums;
  });

  users_.freedom = users.freedom;
  users_.squares = users.squares;
  items_.freedom = items.freedom;
  items_.squares = items.squares;
  squared_errors_ = std::max(total_squares(summary_) - users.explained - items.explained, 0.0);
}

}  // namespace rankfold
