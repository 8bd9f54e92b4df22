#include "solve/fold_in.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "solve/confidence.h"
#include "solve/levels.h"
#include "support/require.h"

namespace rankfold {
namespace {

using Target = FoldInRule::Target;

// With no penalty, a row of few ratings would have no one solution.
constexpr double kLeastPenalty = 1e-3;
constexpr double kMostPenalty = 1e30;
// What a pairwise loss leaves between a user's items and the usual one.
constexpr float kMargin = 4.5F;
// An item that overshoots enters everyone's list, so its events weigh less than in a user's row.
constexpr double kItemCaution = 4;

// Those who had ratings when their features came have no prior.
bool is_blank(const Parameters& side, Index row) {
  return side.biases[row] == 0 && std::all_of(side.factors.row(row), side.factors.row(row + 1),
                                              [](float x) { return x == 0; });
}

RowSolver exact_solver(SparseDraft entries, int rank, const Team& team) {
  return {std::move(entries), rank, Solver::kExact, 0, team};
}

}  // namespace

FoldIn::FoldIn(const Model& model, Role role, const Team& team)
    : rule_(model.fold_in),
      penalty_(role == Role::kUser ? rule_.users : rule_.items),
      other_(role == Role::kUser ? model.items : model.users),
      offset_(model.offset),
      ordinal_(model.ordinal) {
  if (role == Role::kItem) {
    item_length_ = kItemCaution *
                   std::reduce(model.popularity.begin(), model.popularity.end(), 0.0) /
                   model.user_ids.size();
  }
  if (rule_.target != Target::kRating && other_.factors.rank() > 0) {
    root_ = shared_root(gram(other_.factors, team), {.penalty = penalty_at(0), .missing_weight = 1},
                        team);
  }
}

void FoldIn::tighten(const FeatureLevel& features) {
  penalty_.least *= features.factor_tightening;
  penalty_.scale *= features.factor_tightening;
  penalty_.bias *= features.bias_tightening;
}

std::int64_t FoldIn::cost(const Model& model, std::int64_t entries) {
  return entries * (model.users.factors.rank() + 3);
}

// With a prior, a row solves for its distance from it, on what the prior leaves of the ratings.
Side FoldIn::solve(const SparseMatrix& rows, std::span<const float> biases, const Team& team,
                   const Parameters* priors) const {
  const int rank = std::max(other_.factors.rank(), 1);
  Side own = zeros(rows.rows(), rank);
  if (rule_.target != Target::kRating && !root_) return own;

  SparseMatrix scores = as_scores(ordinal_, rows);
  if (priors != nullptr) {
    Array<float> left = scores_at(rows, *priors, other_, team);
    for (std::int64_t k = 0; k < rows.size(); ++k)
      left[k] = scores.values[k] - left[k] + other_.biases[rows.indices[k]];
    scores.values = std::move(left);
  }
  Problem problem = pose(scores, biases, team);
  RowObjective goal = objective(problem);
  goal.nonnegative = rule_.nonnegative;
  if (!root_ && rule_.biases) goal.bias_penalty = static_cast<float>(penalty_.bias);
  const Loss loss =
      exact_solver(std::move(problem.entries), rank, team).solve(own, problem.other, goal);
  require(std::isfinite(loss.errors + loss.penalties) && rescale(own, rule_.spread, team),
          "the new ratings or weights are too far from the scale of the model's");
  for (Index row = 0; priors != nullptr && row < rows.rows(); ++row)
    add_row(*priors, row, 1, own, row);
  return own;
}

// The best factors are  inverse(A) sum w t f,  so an entry's part is  w t f . z,  where
// A z = toward. That is the solution for targets of 0 and a prior of  toward / penalty.
Array<float> FoldIn::pulls(const SparseMatrix& row, const float* factors, float bias,
                           const float* toward, const Team& team) const {
  const int rank = other_.factors.rank();
  Array<float> parts(row.size(), 0);
  if (rank == 0) return parts;

  Problem problem = pose(as_scores(ordinal_, row), {&bias, 1}, team);
  RowObjective goal = objective(problem);
  const double penalty = root_ ? goal.penalty : problem.penalties[0];
  Side prior = zeros(1, rank);
  for (int k = 0; k < rank; ++k) {
    if (rule_.nonnegative && factors[k] == 0) {  // It is held there, and takes no part.
      for (Index other = 0; other < problem.other.factors.rows(); ++other)
        problem.other.factors.row(other)[k] = 0;
    } else {
      prior.factors.row(0)[k] = static_cast<float>(toward[k] / std::sqrt(rule_.spread) / penalty);
    }
  }
  goal.priors = &prior.factors;

  const SparseDraft& entries = problem.entries;
  SparseDraft aimless = entries;
  std::ranges::fill(aimless.values, 0.0F);
  Side z = zeros(1, rank);
  exact_solver(std::move(aimless), rank, team).solve(z, problem.other, goal);
  for (std::int64_t k = 0; k < row.size(); ++k) {
    const float* const f = problem.other.factors.row(entries.indices[k]);
    const double target = rule_.spread * entries.values[k] - bias;
    parts[k] = static_cast<float>(entries.weights[k] * target *
                                  std::transform_reduce(f, f + rank, z.factors.row(0), 0.0));
  }
  return parts;
}

// Few entries each get a copy of their row of the other side; many share a copy of all of it.
FoldIn::Problem FoldIn::pose(const SparseMatrix& rows, std::span<const float> biases,
                             const Team& team) const {
  const bool are_few = rows.size() < other_.factors.rows();
  const auto source = [&](std::int64_t k) {
    return are_few ? rows.indices[k] : static_cast<Index>(k);
  };
  Problem problem{draft_like(rows, true, true),
                  rearranged(other_, std::min(rows.size(), other_.factors.rows()), source, team),
                  std::vector<float>(root_ ? 0 : rows.rows())};
  std::ranges::fill(problem.other.biases, 0.0F);
  // The kernels need a factor, even if it is blank.
  if (other_.factors.rank() == 0) problem.other = zeros(problem.other.factors.rows(), 1);
  if (!root_) rescale(problem.other, 1 / rule_.spread, team);

  team.parallel_for(row_cuts(rows, 4), [&](auto begin, auto end) {
    for (auto k = rows.offsets[begin]; k < rows.offsets[end]; ++k)
      problem.entries.indices[k] = are_few ? static_cast<Index>(k) : rows.indices[k];
    for (auto row = begin; row < end; ++row)
      root_ ? pose_event_row(rows, row, biases[row], problem) : pose_rating_row(rows, row, problem);
  });
  return problem;
}

void FoldIn::pose_rating_row(const SparseMatrix& rows, std::int64_t row, Problem& problem) const {
  const double per_spread = 1 / rule_.spread;
  const double per_weight = 1 / rule_.mean_weight;
  double total = 0;
  for (auto k = rows.offsets[row]; k < rows.offsets[row + 1]; ++k) {
    const double weight = rows.weights.empty() ? 1 : per_weight * rows.weights[k];
    const double target = rows.values[k] - offset_ - other_.biases[rows.indices[k]];
    problem.entries.weights[k] = static_cast<float>(weight);
    problem.entries.values[k] = static_cast<float>(weight > 0 ? per_spread * target : 0);
    total += weight;
  }
  problem.penalties[row] = penalty_at(total);
}

// An entry that is no event gets a missing cell's weight and target.
void FoldIn::pose_event_row(const SparseMatrix& rows, std::int64_t row, float bias,
                            Problem& problem) const {
  const auto weight_of = [&](std::int64_t k) {
    if (rows.values[k] <= 0) return 0.0;
    return weight_in(rule_.mean_weight, rows, k);
  };
  const bool is_pairwise = rule_.target == Target::kMargin;
  double length = 0;
  for (auto k = rows.offsets[row]; is_pairwise && k < rows.offsets[row + 1]; ++k)
    length += weight_of(k);

  const auto kind = rule_.target == Target::kLogCount ? Confidence::kLog : Confidence::kLinear;
  for (auto k = rows.offsets[row]; k < rows.offsets[row + 1]; ++k) {
    double excess = rule_.alpha * weight_of(k);
    if (excess > 0) {
      excess *= is_pairwise ? 1 / item_length_.value_or(length)
                            : strength(rows.values[k], kind, rule_.least_value);
    }
    problem.entries.weights[k] = static_cast<float>(std::min(1 + excess, kMostConfidence));
    const float target = is_pairwise ? kMargin - bias - other_.biases[rows.indices[k]] : 1;
    problem.entries.values[k] = weight_of(k) == 0 ? 0 : std::max(target, 0.0F);
  }
}

RowObjective FoldIn::objective(const Problem& problem) const {
  if (root_) return {.penalty = penalty_at(0), .missing_weight = 1, .root = &*root_};
  return {.penalty = 1, .penalty_scales = problem.penalties};
}

float FoldIn::penalty_at(double weight) const {
  const double penalty = penalty_.least + penalty_.scale * std::pow(weight, penalty_.power);
  return static_cast<float>(std::clamp(penalty, kLeastPenalty, kMostPenalty));
}

Side solve_rows(const Model& model, Role role, std::span<const Index> rows,
                const SparseMatrix& entries, const Team& team) {
  const Parameters& own = role == Role::kUser ? model.users : model.items;
  const std::optional<Parameters>& all_priors =
      role == Role::kUser ? model.user_priors : model.item_priors;
  if (all_priors && !model.predicts_ratings) return rearranged(*all_priors, rows, team);
  const Array<float> biases = gathered<float>(own.biases, rows);
  FoldIn fold_in(model, role, team);
  if (!all_priors) return fold_in.solve(entries, biases, team);
  const Parameters priors = share(rearranged(*all_priors, rows, team));
  Side solved = fold_in.solve(entries, biases, team, &priors);

  const auto& features = role == Role::kUser ? model.user_features : model.item_features;
  std::vector<Index> described;
  for (Index k = 0; features && k < std::ssize(rows); ++k) {
    if (!is_blank(priors, k)) described.push_back(k);
  }
  if (described.empty()) return solved;
  fold_in.tighten(*features);
  const Parameters their_priors = share(rearranged(priors, described, team));
  const Side tight = fold_in.solve(take_rows(entries, described, team),
                                   gathered<float>(biases, described), team, &their_priors);
  for (Index k = 0; k < std::ssize(described); ++k) copy_row(tight, k, solved, described[k]);
  return solved;
}

// A row x that solves its problem has  penalty x = sum w e f,  so over all rows
// penalty = sum w e (x . f) / sum |x|^2.  A bias's is the noise over the biases' variance.
void match_fold_in(Model& model, const Team& team) {
  constexpr double kCaution = 1.3;  // The rows that are folded in have fewer ratings than most.
  const SparseMatrix all = as_scores(model.ordinal, model.ratings->by_user);
  const Array<float> scores = scores_at(all, model.users, model.items, team);
  const double spread = model.fold_in.spread;
  const auto sum_over_entries = [&](const auto& term) {
    return team.parallel_sum(row_cuts(all, 4), [&](auto begin, auto end) {
      double sum = 0;
      for (auto user = begin; user < end; ++user) {
        for (auto k = all.offsets[user]; k < all.offsets[user + 1]; ++k) {
          const double product =
              double{scores[k]} - model.users.biases[user] - model.items.biases[all.indices[k]];
          const double error = double{all.values[k]} - model.offset - scores[k];
          sum +=
              weight_in(model.fold_in.mean_weight, all, k) * term(error / spread, product / spread);
        }
      }
      return sum;
    });
  };
  const double pull =
      sum_over_entries([](double error, double product) { return error * product; });
  const double noise = sum_over_entries([](double error, double) { return error * error; }) /
                       static_cast<double>(all.size());

  const auto squares = [](std::span<const float> values) {
    return std::transform_reduce(values.begin(), values.end(), 1e-200, std::plus(),
                                 [](double x) { return x * x; });
  };
  const auto matching = [&](const Parameters& side) {
    const double bias_variance =
        squares(side.biases) / (spread * spread * static_cast<double>(side.biases.size()));
    return FoldInRule::Penalty{
        .least = std::clamp(kCaution * pull * spread / squares(side.factors.values()), 1.0,
                            kMostPenalty),
        .bias = std::clamp(noise / bias_variance, 0.1, 100.0)};
  };
  model.fold_in.users = matching(model.users);
  model.fold_in.items = matching(model.items);
}

}  // namespace rankfold
