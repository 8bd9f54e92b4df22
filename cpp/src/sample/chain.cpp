#include "sample/chain.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace rankfold {
namespace {

// Only where the chain starts. They are loose, since a factor that has died is slow to come back.
constexpr float kFirstFactorPenalty = 0.5F;  // For each factor: the fewer, the more each must hold.
constexpr float kMostFirstPenalty = 22;
constexpr float kFirstBiasPenalty = 5;
constexpr float kWeightPenalty = 60;

std::vector<float> first_penalties(const Factors& rows) {
  const int rank = rows.rank() - 2;
  std::vector<float> penalties(
      rank + 1, std::min(2 + kFirstFactorPenalty * static_cast<float>(rank), kMostFirstPenalty));
  penalties.back() = kFirstBiasPenalty;
  return penalties;
}

// With hardly more ratings than rows, weights that start too free take long to be reined in.
float first_weight_penalty(const SparseMatrix& entries) {
  const double sparseness = 4 * (static_cast<double>(entries.rows()) + entries.columns) /
                            static_cast<double>(entries.size());
  return kWeightPenalty * static_cast<float>(std::clamp(sparseness * sparseness, 1.0, 16.0));
}

}  // namespace

Chain::Chain(const RowSolver& solver, Factors start, const FeatureGroups& features,
             double noise_shape, const Team& team)
    : solver_(solver),
      team_(team),
      noise_shape_(noise_shape),
      rows_(std::move(start)),
      priors_(features, rows_, first_penalties(rows_), first_weight_penalty(solver.entries()),
              team),
      counts_(counted_entries(solver.entries())),
      precisions_(rows_.rows(), 1),
      errors_(rows_.rows(), 0) {}

void Chain::draw(const Chain& other, std::span<const float> targets, float precision,
                 float* residuals, const Move& move) {
  Array<float> deviations = priors_.penalties();
  for (float& each : deviations) each = each > 0 ? 1 / std::sqrt(each) : 0;
  kernels::DrawJob job{};
  job.entries.values = targets.data();
  job.others = other.rows_.row(0);
  job.other_precisions = other.precisions_.data();
  job.rows = rows_.row(0);
  job.own_precisions = precisions_.data();
  job.priors = priors_.means().row(0);
  job.penalties = priors_.penalties().data();
  job.deviations = deviations.data();
  job.precision = precision;
  job.overshoot = move.overshoot;
  job.stride = rows_.stride();
  job.errors = errors_.data();
  job.residuals = residuals;
  solver_.draw(job, move.random->stream(0));
  if (move.learns) draw_precisions(precision, move.random->stream(1));
}

void Chain::draw_precisions(float precision, Random random) {
  team_.parallel_for(Cuts::every(kGrain / 32, rows_.rows()), [&](auto begin, auto end) {
    Random stream = random.stream(begin);
    for (auto row = begin; row < end; ++row) {
      precisions_[row] = static_cast<float>(stream.gamma(
          noise_shape_ + counts_[row] / 2, noise_shape_ + precision * errors_[row] / 2));
    }
  });
}

void Chain::keep(bool restarts) {
  Array<float> noises = precisions_;
  for (float& each : noises) each = 1 / each;
  noises_.add(noises, restarts);
}

float Chain::export_noises(Uncertainty::Rows& rows) const {
  Array<float> noises(noises_.values().begin(), noises_.values().end());
  const auto mean = static_cast<float>(std::reduce(noises.begin(), noises.end(), 0.0) /
                                       static_cast<double>(noises.size()));
  for (float& each : noises) each /= mean;
  rows.noises = std::move(noises);
  return mean;
}

double Chain::errors() const {
  return std::transform_reduce(errors_.begin(), errors_.end(), precisions_.begin(), 0.0);
}

}  // namespace rankfold
