// The users, or the items, as the Gibbs sampler holds them.
#pragma once

#include <span>
#include <vector>

#include "effects/priors.h"
#include "solve/move.h"
#include "solve/row_solver.h"
#include "solve/summary.h"

namespace rankfold {

/// A row is its factors, its bias and a zero, as in kernels::DrawJob. The precision of a rating's
/// noise is the product of one for all, one for its user and one for its item.
class Chain {
 public:
  /// The rows' precisions have a gamma prior of this shape, whose mean is 1.
  Chain(const RowSolver& solver, Factors start, const FeatureGroups& features, double noise_shape,
        const Team& team);

  /// Draws every row given the other side, and then its precision. `residuals` may be null.
  void draw(const Chain& other, std::span<const float> targets, float precision, float* residuals,
            const Move& move);

  /// sum w e^2 over the entries, where w has the precisions of both sides.
  double errors() const;

  /// Adds the rows' present noises to their means.
  void keep(bool restarts);
  /// Sets them relative to that of the average row, which it returns.
  float export_noises(Uncertainty::Rows& rows) const;

  const Factors& rows() const { return rows_; }
  std::span<const float> precisions() const { return precisions_; }
  Priors& priors() { return priors_; }

 private:
  void draw_precisions(float precision, Random random);

  const RowSolver& solver_;
  const Team& team_;
  double noise_shape_;
  Factors rows_;
  Priors priors_;
  Array<float> counts_;
  Array<float> precisions_;
  Array<float> errors_;
  RunningMean noises_;
};

}  // namespace rankfold
