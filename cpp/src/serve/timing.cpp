#include "serve/timing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "effects/bins.h"
#include "effects/clock.h"
#include "solve/dense.h"
#include "solve/levels.h"

namespace rankfold {
namespace {

constexpr std::size_t kSearchesAtOnce = 16;

// The searches halve in step and without branches, so that their cache misses overlap.
void add_bins(const TimeBins& bins, std::span<const Index> rows, const double* times,
              TimeGain* gains) {
  std::array<std::int64_t, kSearchesAtOnce> places{};
  std::array<std::int64_t, kSearchesAtOnce> sizes{};
  std::array<Index, kSearchesAtOnce> wanted{};
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (rows[k] == kUnknown || std::isnan(times[k]) || bins.biases.length(rows[k]) == 0) continue;
    places[k] = bins.biases.offsets[rows[k]];
    sizes[k] = bins.biases.length(rows[k]);
    wanted[k] = bin_at(bins, times[k]);
  }
  const Index* const known = bins.biases.indices.data();
  for (std::int64_t most = std::ranges::max(sizes); most > 1; most -= most / 2) {
    for (std::size_t k = 0; k < kSearchesAtOnce; ++k) {
      const std::int64_t half = sizes[k] >> 1;
      places[k] += (known[places[k] + half] <= wanted[k]) * half;
      sizes[k] -= half;
    }
  }
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const bool is_known = sizes[k] > 0 && known[places[k]] == wanted[k];
    if (is_known) gains[k].score += bins.biases.values[places[k]];
    gains[k].variance += is_known ? bins.known_variance : bins.unknown_variance;
  }
}

void add_timeline(const Timeline& timeline, std::span<const Index> rows, const double* times,
                  TimeGain* gains) {
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (rows[k] != kUnknown) gains[k].score -= timeline.usual[rows[k]];
  }
  for (const TimeBins& bins : timeline.widths) {
    for (std::size_t k = 0; k < rows.size(); k += kSearchesAtOnce)
      add_bins(bins, rows.subspan(k, std::min(kSearchesAtOnce, rows.size() - k)), times + k,
               gains + k);
  }
}

float drift_of(const Model& model, Index user, Index item, double time) {
  const std::optional<Drift>& drift = model.time_effects->drift;
  if (!drift || user == kUnknown) return 0;
  float slope = drift->slopes.biases[user];
  if (item != kUnknown) {
    const float* const factors = drift->slopes.factors.row(user);
    slope += std::transform_reduce(factors, factors + drift->slopes.factors.rank(),
                                   model.items.factors.row(item), 0.0F);
  }
  return drift_at(*drift, user, time) * slope;
}

}  // namespace

std::vector<TimeGain> time_gains(const Model& model, std::span<const Index> users,
                                 std::span<const Index> items, const double* times) {
  const TimeEffects& effects = *model.time_effects;
  const TimeGain timeless{0, effects.variance};
  std::vector<TimeGain> gains(users.size(), times == nullptr ? timeless : TimeGain());
  if (times == nullptr) return gains;
  add_timeline(effects.items, items, times, gains.data());
  add_timeline(effects.users, users, times, gains.data());
  for (std::size_t k = 0; k < gains.size(); ++k) {
    if (std::isnan(times[k])) {
      gains[k] = timeless;
    } else {
      gains[k].score += drift_of(model, users[k], items[k], times[k]);
    }
  }
  return gains;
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
    const std::int64_t first = rows.offsets[row];
    std::copy_n(all.times.begin() + all.by_user.offsets[user], rows.length(row),
                times.begin() + first);
    std::vector<TimeGain> of_items(rows.length(row));
    add_timeline(model.time_effects->items, rows.row(row).indices, times.data() + first,
                 of_items.data());
    for (auto k = first; k < rows.offsets[row + 1]; ++k) {
      const double weight = weight_in(model.fold_in.mean_weight, rows, k);
      const double residual = double{rows.values[k]} - model.offset - residuals[k] -
                              of_items[k - first].score -
                              drift_of(model, user, rows.indices[k], times[k]);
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
