// How each user's factors and bias move over the time of the user's ratings.
#pragma once

#include <span>

#include "rankfold/model.h"
#include "solve/side.h"
#include "support/team.h"

namespace rankfold {

class DriftSolver {
 public:
  DriftSolver(const Ratings& train, int rank, bool biases, float penalty, const Team& team);

  /// Improves the slopes for these items, and takes their change out of the residuals.
  void sweep(const Factors& items, std::span<float> residuals, std::span<const float> weights);

  /// In the ratings' own units.
  Drift drift(double spread) const;

 private:
  const SparseMatrix& by_user_;
  const Team& team_;
  bool biases_;
  float penalty_;
  Drift drift_;  // Without its slopes.
  Side slopes_;
  Array<float> distances_;  // For each entry, drift_at() its time,
  Array<float> effects_;    // and what the slopes add to its score.
};

}  // namespace rankfold
