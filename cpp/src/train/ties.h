// ALS with one more penalty, which ties each item's factors to its neighbours'.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "rankfold/train.h"
#include "solve/row_solver.h"
#include "solve/summary.h"

namespace rankfold {

/// alpha sum |q_i - sum_j S_ij q_j|^2, where a row of S is not negative and adds up to 1 or 0.
struct Ties {
  SparseMatrix shares;
  double alpha;
};

Model fit(const Ratings& train, const AlsOptions& options, const Ties* ties,
          const FitContext& context);

/// Solves for tied items. With D = Q - S Q, the penalty's gradient is 2 alpha (D - S'D), and its
/// curvature is at most 2 alpha (1 + the item's shares in others) for each item apart. A step on
/// that bound is a solve with a prior; it never raises the objective, and rests where that does.
class TiedItems {
 public:
  TiedItems(const Ties& ties, const Summary& summary, const Team& team)
      : shares_(ties.shares),
        transposed_(transpose(shares_, team).finish()),
        alpha_(static_cast<float>(
            std::min(ties.alpha / (summary.spread * summary.mean_weight), 1e20))),
        team_(team) {}

  Loss solve(const RowSolver& solver, Side& items, const Side& users, const RowObjective& plain) {
    const Factors& q = items.factors;
    if (gaps_.rows() == 0) measure_gaps(q);
    const Factors returned = multiply(transposed_, gaps_, team_);
    std::vector<float> penalties(q.rows());
    const Factors priors =
        fill_factors(q.rows(), q.rank(), team_, [&](std::int64_t item, float* prior) {
          const auto shares = transposed_.row(item).values;
          const float bound = 2 * (1 + std::reduce(shares.begin(), shares.end()));
          penalties[item] =
              plain.penalty * (plain.penalty_scales.empty() ? 1 : plain.penalty_scales[item]) +
              alpha_ * bound;
          const float scale = alpha_ > 0 ? alpha_ / penalties[item] : 0;
          for (int k = 0; k < q.rank(); ++k)
            prior[k] =
                scale * (bound * q.row(item)[k] - gaps_.row(item)[k] + returned.row(item)[k]);
        });
    RowObjective bounded = plain;
    bounded.penalty = 1;
    bounded.penalty_scales = penalties;
    bounded.priors = &priors;
    const double errors = solver.solve(items, users, bounded).errors;
    return {errors, penalties_of(items, plain, 0, q.rows()) + alpha_ * measure_gaps(q)};
  }

 private:
  // Returns |D|^2.
  double measure_gaps(const Factors& q) {
    gaps_ = multiply(shares_, q, team_);
    std::transform(q.row(0), q.row(q.rows()), gaps_.row(0), gaps_.row(0), std::minus());
    return std::transform_reduce(gaps_.row(0), gaps_.row(q.rows()), gaps_.row(0), 0.0);
  }

  const SparseMatrix& shares_;
  SparseMatrix transposed_;
  float alpha_;
  const Team& team_;
  Factors gaps_;
};

}  // namespace rankfold
