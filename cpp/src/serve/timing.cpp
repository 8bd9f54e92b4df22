#include "serve/timing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "effects/bins.h"
#include "effects/clock.h"
#include "solve/dense.h"
#include "solve/levels.h"

namespace rankfold {
namespace {

// The last place whose bin is not later. Without branches, so that a pair's searches overlap.
std::size_t place_near(std::span<const Index> known, Index bin) {
  std::size_t place = 0;
  for (std::size_t size = known.size(); size > 1; size -= size / 2)
    place += (known[place + size / 2] <= bin) * (size / 2);
  return place;
}

void add_bins(const Timeline& timeline, Index row, double time, TimeGain& gain) {
  if (row != kUnknown) gain.score -= timeline.usual[row];
  for (const TimeBins& bins : timeline.widths) {
    const SparseRow known = row == kUnknown ? SparseRow() : bins.biases.row(row);
    const Index bin = bin_at(bins, time);
    const std::size_t place = place_near(known.indices, bin);
    const bool is_known = !known.indices.empty() && known.indices[place] == bin;
    if (is_known) gain.score += known.values[place];
    gain.variance += is_known ? bins.known_variance : bins.unknown_variance;
  }
}

TimeGain gain_without_user_bins(const Model& model, Index user, Index item, double time) {
  const TimeEffects& effects = *model.time_effects;
  TimeGain gain;
  add_bins(effects.items, item, time, gain);
  if (!effects.drift || user == kUnknown) return gain;

  const Parameters& slopes = effects.drift->slopes;
  float slope = slopes.biases[user];
  if (item != kUnknown) {
    const float* const factors = slopes.factors.row(user);
    slope += std::transform_reduce(factors, factors + slopes.factors.rank(),
                                   model.items.factors.row(item), 0.0F);
  }
  gain.score += drift_at(*effects.drift, user, time) * slope;
  return gain;
}

}  // namespace

TimeGain time_gain(const Model& model, Index user, Index item, double time) {
  if (std::isnan(time)) return {0, model.time_effects->variance};
  TimeGain gain = gain_without_user_bins(model, user, item, time);
  add_bins(model.time_effects->users, user, time, gain);
  return gain;
}

void refit_bins(Model& model, std::span<const Index> users, const Team& team) {
  constexpr int kSweeps = 8;
  const Ratings& all = *model.ratings;
  Timeline& timeline = model.time_effects->users;
  if (all.times.empty() || timeline.widths.empty()) return;
  Ratings theirs{{}, {}, as_scores(model.ordinal, take_rows(all.by_user, users, team)), {}};
  const SparseMatrix& rows = theirs.by_user;
  Array<float> residuals =
      scores_at(rows, share(rearranged(model.users, users, team)), model.items, team);
  Array<float> precisions(rows.size());
  Array<double> times(rows.size());
  for (Index row = 0; row < rows.rows(); ++row) {
    team.poll();
    const Index user = users[row];
    const float noise =
        model.uncertainty ? model.uncertainty->noise * model.uncertainty->users.noises[user] : 1;
    for (auto k = rows.offsets[row], from = all.by_user.offsets[user]; k < rows.offsets[row + 1];
         ++k) {
      const double weight = weight_in(model.fold_in.mean_weight, rows, k);
      times[k] = all.times[from++];
      const double residual = double{rows.values[k]} - model.offset - residuals[k] -
                              gain_without_user_bins(model, user, rows.indices[k], times[k]).score;
      residuals[k] = weight > 0 ? static_cast<float>(residual / model.fold_in.spread) : 0;
      precisions[k] = static_cast<float>(std::min(weight / std::max(noise, 1e-6F), 1e12));
    }
  }
  theirs.times = std::move(times);

  BinSolver solver(theirs, timeline, team);
  for (int sweep = 0; sweep < kSweeps; ++sweep) solver.sweep(residuals, precisions, {});
  solver.keep(true);
  const Timeline found = solver.timeline(model.fold_in.spread).timeline;
  Array<float> usual(timeline.usual.begin(), timeline.usual.end());
  for (Index row = 0; row < rows.rows(); ++row) usual[users[row]] = found.usual[row];
  timeline.usual = std::move(usual);
  for (std::size_t k = 0; k < found.widths.size(); ++k) {
    SparseMatrix& biases = timeline.widths[k].biases;
    biases = with_rows(biases, users, found.widths[k].biases);
  }
}

}  // namespace rankfold
