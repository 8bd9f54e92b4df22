#include "effects/drift.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/sparse.h"
#include "effects/bins.h"
#include "effects/clock.h"
#include "solve/dense.h"
#include "solve/row_solver.h"

namespace rankfold {

DriftSolver::DriftSolver(const Ratings& train, int rank, bool biases, float penalty,
                         const Team& team)
    : by_user_(train.by_user),
      team_(team),
      biases_(biases),
      penalty_(penalty),
      slopes_(zeros(by_user_.rows(), rank)),
      distances_(train.size()),
      effects_(train.size(), 0) {
  Array<double> earliest(by_user_.rows(), 0);
  Array<double> centres = earliest;
  Array<double> latest = earliest;
  for (Index user = 0; user < by_user_.rows(); ++user) {
    const auto times = train.times.subspan(by_user_.offsets[user], by_user_.length(user));
    if (times.empty()) continue;
    earliest[user] = std::ranges::min(times);
    latest[user] = std::ranges::max(times);
    for (const double time : times) centres[user] += time / static_cast<double>(times.size());
  }
  const double length = TimeRange(train.times).length;
  drift_ = {
      std::move(earliest), std::move(centres), std::move(latest), length > 0 ? length : 1e200, {}};
  team.parallel_for(row_cuts(by_user_, 16), [&](auto begin, auto end) {
    for (auto user = static_cast<Index>(begin); user < end; ++user) {
      for (auto k = by_user_.offsets[user]; k < by_user_.offsets[user + 1]; ++k)
        distances_[k] = drift_at(drift_, user, train.times[k]);
    }
  });
}

// w (t - d s)^2 is  w d^2 (t / d - s)^2,  which is the row solver's problem.
void DriftSolver::sweep(const Factors& items, std::span<float> residuals,
                        std::span<const float> weights) {
  constexpr float kLeastDistance = 1e-6F;
  const Cuts cuts = Cuts::every(kGrain, by_user_.size());
  SparseDraft entries = draft_like(by_user_, true, true);
  team_.parallel_for(cuts, [&](auto begin, auto end) {
    for (auto k = begin; k < end; ++k) {
      const float distance = distances_[k];
      residuals[k] += effects_[k];
      entries.indices[k] = by_user_.indices[k];
      entries.values[k] = std::abs(distance) > kLeastDistance ? residuals[k] / distance : 0;
      entries.weights[k] = weights[k] * distance * distance;
    }
  });
  Side other{Array<float>(items.rows(), 0), items};
  RowObjective objective{.penalty = penalty_};
  if (biases_) objective.bias_penalty = penalty_;
  RowSolver(std::move(entries), items.rank(), Solver::kConjugateGradient, 1, team_)
      .solve(slopes_, other, objective);

  effects_ = scores_at(by_user_, share(Side(slopes_)), share(std::move(other)), team_);
  team_.parallel_for(cuts, [&](auto begin, auto end) {
    for (auto k = begin; k < end; ++k) {
      effects_[k] *= distances_[k];
      residuals[k] -= effects_[k];
    }
  });
}

Drift DriftSolver::drift(double spread) const {
  Side slopes = slopes_;
  rescale(slopes, spread, team_);
  Drift drift = drift_;
  drift.slopes = share(std::move(slopes));
  return drift;
}

}  // namespace rankfold
