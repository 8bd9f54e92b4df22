#include "effects/bins.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "effects/clock.h"

namespace rankfold {
namespace {

constexpr double kNarrowing = 5;  // From one width to the next.
constexpr int kUserWidths = 12;
constexpr int kItemWidths = 2;
constexpr double kLeastSplit = 1.03;  // A width must give this many times the bins of the last one,
constexpr double kMostBins = 0.85;    // and no more than this for each entry.
constexpr double kUsualBinSquare = 1e-3;
constexpr std::int64_t kTaskSize = kGrain / 8;

// MacKay's update, as in BiasSolver, steadied by ten imagined bins. It takes a low noise, since the
// residuals are those of a fit, and each width counts what the others explain as its freedom too.
float fitted_penalty(double freedom, double squares) {
  constexpr double kNoise = 0.35;
  return static_cast<float>(kNoise * (freedom + 10) / (squares + 0.2));
}

}  // namespace

TimeRange::TimeRange(std::span<const double> times) {
  constexpr std::size_t kSample = 10'000;
  std::vector<double> sample;
  for (std::size_t k = 0; k < times.size(); k += times.size() / kSample + 1)
    sample.push_back(times[k]);
  std::ranges::sort(sample);
  const std::size_t tail = sample.size() / 100;
  first = sample[tail];
  length = sample[sample.size() - 1 - tail] - first;
  if (!(length > 1e-200 && length < 1e200)) length = 0;
}

BinSolver::BinSolver(const Ratings& train, Role role, float penalty, const Team& team)
    : team_(team),
      order_(role == Role::kUser ? entries_by_row(train.by_user)
                                 : entries_by_column(train.by_user, team)),
      cuts_(Cuts::by_size(order_.offsets, 4, kTaskSize)) {
  const Array<double> times = sort_by(train.times);
  const TimeRange range(train.times);
  std::vector<Width> all(range.length == 0 ? 0 : role == Role::kUser ? kUserWidths : kItemWidths);
  team.parallel_for(std::ssize(all), [&](std::int64_t k) {
    // Each width has its edges in other places, and room for times before the range.
    const double width = range.length / std::pow(kNarrowing, k + 1);
    const double stagger = std::fmod(0.618 * static_cast<double>(k + 1), 1);
    all[k] = cut(times, {range.first - 2 * range.length - stagger * width, width, {}}, penalty);
  });
  auto last_count = static_cast<double>(order_.offsets.size() - 1);
  for (Width& width : all) {
    const auto count = static_cast<double>(width.biases.size());
    if (count < kLeastSplit * last_count || count > kMostBins * static_cast<double>(train.size()))
      continue;
    last_count = count;
    widths_.push_back(std::move(width));
  }
  keep(true);
}

BinSolver::BinSolver(const Ratings& train, const Timeline& fitted, const Team& team)
    : team_(team),
      order_(entries_by_row(train.by_user)),
      cuts_(Cuts::by_size(order_.offsets, 4, kTaskSize)) {
  const Array<double> times = sort_by(train.times);
  for (const TimeBins& bins : fitted.widths)
    widths_.push_back(cut(times, bins, 1 / bins.unknown_variance));
}

Array<double> BinSolver::sort_by(std::span<const double> all_times) {
  Array<double> times(all_times.size());
  team_.parallel_for(cuts_, [&](auto begin, auto end) {
    std::vector<std::pair<double, std::int64_t>> timed;
    for (auto row = begin; row < end; ++row) {
      timed.clear();
      for (auto k = order_.offsets[row]; k < order_.offsets[row + 1]; ++k)
        timed.emplace_back(all_times[order_.entries[k]], order_.entries[k]);
      std::ranges::sort(timed);
      for (auto k = order_.offsets[row]; const auto& [time, entry] : timed) {
        times[k] = time;
        order_.entries[k++] = entry;
      }
    }
  });
  return times;
}

BinSolver::Width BinSolver::cut(std::span<const double> sorted_times, TimeBins bins,
                                float penalty) const {
  SparseDraft matrix{kLastBin + 1};
  Array<Index> lengths;
  for (std::size_t row = 0; row + 1 < order_.offsets.size(); ++row) {
    for (auto k = order_.offsets[row]; k < order_.offsets[row + 1]; ++k) {
      if (k % kGrain == 0) team_.poll();
      const Index bin = bin_at(bins, sorted_times[k]);
      if (k == order_.offsets[row] || bin != matrix.indices.back()) {
        matrix.indices.push_back(bin);
        lengths.push_back(0);
      }
      ++lengths.back();
    }
    matrix.offsets.push_back(std::ssize(lengths));
  }
  Array<float> biases(lengths.size(), 0);
  bins.biases = matrix.finish();
  return {std::move(bins), std::move(lengths), std::move(biases), {}, penalty};
}

void BinSolver::sweep(std::span<float> residuals, std::span<const float> precisions,
                      const Move& move) {
  if (widths_.empty()) return;
  const std::int64_t count = std::ssize(widths_);
  std::vector<Totals> parts(cuts_.parts() * count);
  team_.parallel_for(cuts_.parts(), [&](std::int64_t part) {
    const std::int64_t* const entries = order_.entries.data() + order_.offsets[cuts_.begin(part)];
    const std::int64_t size = order_.offsets[cuts_.end(part)] - order_.offsets[cuts_.begin(part)];
    Array<float> left(size);
    Array<float> weights(size);
    for (std::int64_t k = 0; k < size; ++k) {
      left[k] = residuals[entries[k]];
      weights[k] = precisions[entries[k]];
    }
    for (std::int64_t k = 0; k < count; ++k) {
      const auto& firsts = widths_[k].bins.biases.offsets;
      parts[part * count + k] =
          sweep_bins(widths_[k], firsts[cuts_.begin(part)], firsts[cuts_.end(part)], left.data(),
                     weights.data(), move.stream(part * count + k));
    }
    for (std::int64_t k = 0; k < size; ++k) residuals[entries[k]] = left[k];
  });

  Random random = move.random.value_or(Random(0));
  for (std::int64_t k = 0; k < count; ++k) {
    Totals all;
    for (auto at = k; at < std::ssize(parts); at += count)
      all = {all.squares + parts[at].squares, all.freedom + parts[at].freedom,
             all.doubt + parts[at].doubt};
    Width& width = widths_[k];
    width.bins.known_variance =
        static_cast<float>(all.doubt / static_cast<double>(residuals.size()));
    if (!move.learns) continue;
    width.penalty = move.random ? draw_penalty(static_cast<double>(width.biases.size()),
                                               all.squares, kUsualBinSquare, random)
                                : fitted_penalty(all.freedom, all.squares);
  }
}

BinSolver::Totals BinSolver::sweep_bins(Width& width, std::int64_t begin, std::int64_t end,
                                        float* residuals, const float* precisions,
                                        const Move& move) {
  const Array<float> noise =
      move.random ? normals(*move.random, end - begin) : Array<float>(end - begin, 0);
  const float noise_variance = move.noise_variance();
  const float penalty = width.penalty;
  float squares = 0;
  float freedom = 0;
  float doubt = 0;
  for (auto bin = begin; bin < end; ++bin) {
    const Index length = width.lengths[bin];
    float& bias = width.biases[bin];
    float slope = -penalty * bias;
    float curvature = penalty;
    for (Index k = 0; k < length; ++k) {
      slope += precisions[k] * residuals[k];
      curvature += precisions[k];
    }
    const float variance = 1 / curvature;
    const float change = move.overshoot * variance * slope +
                         std::sqrt(noise_variance * variance) * noise[bin - begin];
    for (Index k = 0; k < length; ++k) residuals[k] -= change;
    bias += change;
    squares += bias * bias;
    freedom += 1 - penalty * variance;
    doubt += variance * static_cast<float>(length);
    residuals += length;
    precisions += length;
  }
  return {squares, freedom, doubt};
}

void BinSolver::keep(bool restarts) {
  team_.parallel_for(std::ssize(widths_),
                     [&](std::int64_t k) { widths_[k].mean.add(widths_[k].biases, restarts); });
}

BinSolver::Result BinSolver::timeline(double spread) const {
  Timeline timeline;
  float variance = 0;
  Array<float> effects(order_.entries.size(), 0);
  for (const Width& width : widths_) {
    team_.poll();
    Array<float> biases(width.biases.size());
    float* effect = effects.data();
    for (std::size_t bin = 0; bin < biases.size(); ++bin) {
      biases[bin] = static_cast<float>(spread * width.mean.values()[bin]);
      for (Index k = 0; k < width.lengths[bin]; ++k) *effect++ += width.mean.values()[bin];
    }
    TimeBins& bins = timeline.widths.emplace_back(width.bins);
    bins.biases.values = std::move(biases);
    bins.unknown_variance = 1 / width.penalty;
    variance += bins.known_variance;
  }

  Array<float> usual(order_.offsets.size() - 1, 0);
  double squares = 0;
  for (std::size_t row = 0; row < usual.size(); ++row) {
    const std::span own(effects.data() + order_.offsets[row],
                        effects.data() + order_.offsets[row + 1]);
    if (own.empty()) continue;
    const double mean = std::reduce(own.begin(), own.end(), 0.0) / static_cast<double>(own.size());
    for (const float effect : own) squares += (effect - mean) * (effect - mean);
    usual[row] = static_cast<float>(spread * mean);
  }
  variance += static_cast<float>(squares / static_cast<double>(effects.size()));
  timeline.usual = std::move(usual);
  return {std::move(timeline), variance};
}

void TimeSolver::add_to(Model& model) const {
  TimeEffects& effects = model.time_effects.emplace();
  for (auto [solver, side, timeline] : {std::tuple(&users_, &model.users, &effects.users),
                                        std::tuple(&items_, &model.items, &effects.items)}) {
    const BinSolver::Result found = solver->timeline(model.fold_in.spread);
    *timeline = found.timeline;
    effects.variance += found.variance;
    Array<float> biases(side->biases.size());
    std::ranges::transform(side->biases, timeline->usual, biases.begin(), std::plus());
    side->biases = std::move(biases);
  }
}

}  // namespace rankfold
