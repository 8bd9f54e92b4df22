#include "sample/latents.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/sparse.h"
#include "support/require.h"

namespace rankfold {
namespace {

constexpr int kFewLevels = 21;
constexpr std::int64_t kEnoughRatings = 500;  // To have shown the whole scale.
constexpr double kPileUp = 1.0 / 3;
constexpr float kFar = 1e4F;
constexpr std::int64_t kLatentsAtOnce = 1 << 12;

}  // namespace

// Ratings that pile up at an end of the scale have lopsided errors, which a normal likelihood
// takes for factors.
std::optional<LevelShares> levels_for(Likelihood likelihood, const SparseMatrix& by_user,
                                      const Team& team) {
  const bool is_asked = likelihood == Likelihood::kOrdinal;
  if (likelihood == Likelihood::kNormal || (!is_asked && by_user.size() < kEnoughRatings))
    return std::nullopt;
  LevelShares found;
  auto& [levels, shares] = found;
  double total = 0;
  for (std::int64_t k = 0; k < by_user.size(); ++k) {
    if (k % kGrain == 0) team.poll();
    if (by_user.weight(k) == 0) continue;
    const float rating = by_user.values[k];
    const auto level = std::ranges::count_if(levels, [&](float each) { return each < rating; });
    if (level == std::ssize(levels) || levels[level] != rating) {
      if (!is_asked && levels.size() == kFewLevels) return std::nullopt;
      require(levels.size() < kMaxLevels, "the ordinal likelihood is for ratings with at most ",
              kMaxLevels, " distinct values");
      levels.insert(levels.begin() + level, rating);
      shares.insert(shares.begin() + level, 0);
    }
    ++shares[level];
    ++total;
  }
  for (double& share : shares) share /= total;
  if (levels.size() == 1 || (!is_asked && std::max(shares.front(), shares.back()) < kPileUp))
    return std::nullopt;
  return found;
}

Latents::Latents(const SparseMatrix& by_user, const Summary& summary, const LevelShares& found,
                 const Team& team)
    : by_user_(by_user),
      summary_(summary),
      team_(team),
      levels_(found.levels),
      cuts_{-kFar},
      level_of_(by_user.size()),
      scores_(by_user.size()) {
  double below = 0;
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    standard_levels_.push_back(summary.standardise(levels_[level]));
    below += found.shares[level];
    // The logistic quantile, which is near the normal one.
    cuts_.push_back(level + 1 < levels_.size()
                        ? static_cast<float>(0.6 * std::log(below / (1 - below)))
                        : kFar);
  }
  centres_ = standard_levels_;
  team.parallel_for(Cuts::every(kGrain, by_user.size()), [&](auto begin, auto end) {
    for (auto k = begin; k < end; ++k) {
      const auto level = std::lower_bound(levels_.begin(), levels_.end() - 1, by_user.values[k]);
      level_of_[k] = static_cast<std::uint8_t>(level - levels_.begin());
      scores_[k] = standard_levels_[level_of_[k]];
    }
  });
  keep(true);
}

double Latents::sweep(std::span<float> residuals, std::span<const float> precisions,
                      Random random) {
  constexpr std::int64_t kMostParts = 256;
  const Cuts cuts =
      Cuts::every(std::max(kLatentsAtOnce, by_user_.size() / kMostParts), by_user_.size());
  const std::size_t count = levels_.size();
  std::vector<std::vector<Totals>> parts(cuts.parts());
  std::vector<double> errors(cuts.parts());
  team_.parallel_for(cuts.parts(), [&](std::int64_t part) {
    parts[part].resize(count);
    for (auto first = cuts.begin(part); first < cuts.end(part); first += kLatentsAtOnce) {
      errors[part] += draw(first, std::min(first + kLatentsAtOnce, cuts.end(part)), residuals,
                           precisions, random.stream(first), parts[part]);
    }
  });

  std::vector<Totals> totals(count);
  for (std::size_t level = 0; level < count; ++level) {
    for (const auto& part : parts) {
      for (const auto sum : {&Totals::count, &Totals::scores, &Totals::low, &Totals::high,
                             &Totals::low_low, &Totals::low_high, &Totals::high_high})
        totals[level].*sum += part[level].*sum;
    }
    centres_[level] = static_cast<float>(totals[level].scores / std::max(totals[level].count, 1.0));
  }
  move_cuts(totals);
  return std::reduce(errors.begin(), errors.end());
}

double Latents::draw(std::int64_t begin, std::int64_t end, std::span<float> residuals,
                     std::span<const float> precisions, Random random, std::span<Totals> totals) {
  std::array<float, kLatentsAtOnce> expected{};
  std::array<float, kLatentsAtOnce> sharpness{};
  std::array<float, kLatentsAtOnce> lows{};
  std::array<float, kLatentsAtOnce> highs{};
  std::array<float, kLatentsAtOnce> draws;
  const std::int64_t count = end - begin;
  for (std::int64_t k = 0, entry = begin; k < count; ++k, ++entry) {
    expected[k] = scores_[entry] - residuals[entry];
    sharpness[k] = std::sqrt(precisions[entry]);
    lows[k] = (cuts_[level_of_[entry]] - expected[k]) * sharpness[k];
    highs[k] = (cuts_[level_of_[entry] + 1] - expected[k]) * sharpness[k];
  }
  kernels::active().cut_normals({lows.data(), highs.data(), draws.data(), count, random.bits()});
  kernels::active().expect_levels(
      {standard_levels_.data(), &cuts_[1], static_cast<int>(levels_.size())}, sharpness.data(),
      count, expected.data());

  double errors = 0;
  for (std::int64_t k = 0, entry = begin; k < count; ++k, ++entry) {
    if (sharpness[k] == 0) continue;
    const float residual = draws[k] / sharpness[k];
    scores_[entry] += residual - std::exchange(residuals[entry], residual);
    const double low = lows[k] * sharpness[k];
    const double high = highs[k] * sharpness[k];
    Totals& sums = totals[level_of_[entry]];
    sums = {sums.count + 1,
            sums.scores + scores_[entry],
            sums.low + low,
            sums.high + high,
            sums.low_low + low * low,
            sums.low_high + low * high,
            sums.high_high + high * high};
    const float miss = standard_levels_[level_of_[entry]] - expected[k];
    errors += weight_in(summary_.mean_weight, by_user_, entry) * miss * miss;
  }
  return errors;
}

// Half a step of Fisher scoring, whose matrix is tridiagonal. No cut comes near its neighbour.
void Latents::move_cuts(std::span<const Totals> totals) {
  const std::size_t last = totals.size() - 1;
  std::vector<double> curvatures(last + 1);
  std::vector<double> steps(last + 2);
  for (std::size_t k = 1; k <= last; ++k) {
    const double carried = k > 1 ? totals[k - 1].low_high / curvatures[k - 1] : 0;
    curvatures[k] =
        1 + totals[k - 1].high_high + totals[k].low_low - carried * totals[k - 1].low_high;
    steps[k] = totals[k - 1].high + totals[k].low - carried * steps[k - 1];
  }
  for (std::size_t k = last; k >= 1; --k) {
    steps[k] = (steps[k] - totals[k].low_high * steps[k + 1]) / curvatures[k];
    const auto step = static_cast<float>(steps[k] / 2);
    cuts_[k] += std::clamp(step, (cuts_[k - 1] - cuts_[k]) / 2, (cuts_[k + 1] - cuts_[k]) / 2);
  }
}

void Latents::keep(bool restarts) {
  mean_cuts_.add(std::span(cuts_).subspan(1, levels_.size() - 1), restarts);
  mean_centres_.add(centres_, restarts);
}

OrdinalScale Latents::scale(double origin, double spread) const {
  const auto as_scores = [&](const RunningMean& mean) {
    Array<float> scores;
    for (const float value : mean.values())
      scores.push_back(static_cast<float>(origin + spread * value));
    std::ranges::sort(scores);
    return scores;
  };
  return {Array<float>(levels_.begin(), levels_.end()), as_scores(mean_cuts_),
          as_scores(mean_centres_)};
}

}  // namespace rankfold
