#include "solve/summary.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "data/sparse.h"
#include "support/require.h"

namespace rankfold {
namespace {

struct Extent {
  double squares = 0;
  float lowest = std::numeric_limits<float>::infinity();
  float highest = -std::numeric_limits<float>::infinity();

  void operator+=(const Extent& other) {
    squares += other.squares;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

struct Part : Extent {
  std::vector<RowTotal> items;
};

// Sums are taken around one of the ratings, so that a large mean does not swamp the variance.
double first_weighty_rating(const SparseMatrix& by_user, const Cluster& cluster) {
  std::int64_t first = 0;
  while (first < by_user.size() && by_user.weight(first) == 0) ++first;
  const std::vector<float> firsts = cluster.each(
      first < by_user.size() ? by_user.values[first] : std::numeric_limits<float>::quiet_NaN());
  const auto found = std::ranges::find_if(firsts, [](float value) { return !std::isnan(value); });
  require(found != firsts.end(), "every weight is 0");
  return *found;
}

}  // namespace

Summary::Summary(const SparseMatrix& by_user, bool biases, const Team& team, Cluster holders)
    : cluster(std::move(holders)),
      entries(cluster.total(by_user.size())),
      users(by_user.rows()),
      items(by_user.columns) {
  require(entries > 0, "there are no training ratings");
  const double pivot = first_weighty_rating(by_user, cluster);

  const Cuts cuts = scatter_cuts(by_user);
  std::vector<Part> parts(cuts.parts());
  team.parallel_for(cuts.parts(), [&](std::int64_t index) {
    with_weights(by_user, 1, [&](auto weight_of) {
      Part part{{}, std::vector<RowTotal>(items.size())};
      for (auto user = cuts.begin(index); user < cuts.end(index); ++user) {
        RowTotal total;
        for (auto k = by_user.offsets[user]; k < by_user.offsets[user + 1]; ++k) {
          const float rating = by_user.values[k];
          const RowTotal entry{weight_of(k), weight_of(k) * (rating - pivot), 1};
          total += entry;
          part.items[by_user.indices[k]] += entry;
          part.squares += entry.sum * (rating - pivot);
          if (entry.weight > 0) {
            part.lowest = std::min(part.lowest, rating);
            part.highest = std::max(part.highest, rating);
          }
        }
        users[user] = total;
      }
      parts[index] = std::move(part);
    });
  });

  Extent extent;
  for (const Part& part : parts) {
    for (std::size_t item = 0; item < items.size(); ++item) items[item] += part.items[item];
    extent += part;
  }
  extent = cluster.total(extent);
  cluster.add_up(items);
  cluster.all_gather(users, cluster.users());
  RowTotal all;
  for (const RowTotal& user : users) all += user;

  lowest = extent.lowest;
  highest = extent.highest;
  count = static_cast<double>(entries - cluster.total(std::ranges::count(by_user.weights, 0.0F)));
  mean_weight = all.weight / count;
  const double shift = all.sum / all.weight;
  const double variance = std::max(extent.squares / all.weight - shift * shift, 0.0);
  mean = pivot + shift;
  offset = biases ? mean : 0;
  const double mean_square = variance + (mean - offset) * (mean - offset);
  spread = mean_square > 0 ? std::sqrt(mean_square) : 1;
  per_spread = 1 / spread;
  deviation = std::sqrt(variance) * per_spread;
  for (auto* side : {&users, &items}) {
    for (RowTotal& row : *side) {
      row.sum = (row.sum - shift * row.weight) * per_spread / mean_weight;
      row.weight /= mean_weight;
    }
  }
}

Array<float> standard_ratings(const SparseMatrix& by_user, const Summary& summary) {
  Array<float> ratings(by_user.size());
  for (std::int64_t k = 0; k < by_user.size(); ++k)
    ratings[k] = by_user.weight(k) > 0 ? summary.standardise(by_user.values[k]) : 0;
  return ratings;
}

Array<float> standard_weights(const SparseMatrix& by_user, const Summary& summary) {
  Array<float> weights(by_user.weights.size());
  for (std::size_t k = 0; k < weights.size(); ++k)
    weights[k] = static_cast<float>(by_user.weights[k] / summary.mean_weight);
  return weights;
}

double squared_errors(std::span<const float> errors, std::span<const float> weights,
                      const Team& team) {
  return team.parallel_sum(Cuts::every(kGrain, std::ssize(errors)), [&](auto begin, auto end) {
    const float* const e = errors.data();
    if (weights.empty()) return double{std::transform_reduce(e + begin, e + end, e + begin, 0.0F)};
    return std::transform_reduce(
        e + begin, e + end, &weights[begin], 0.0, std::plus(),
        [](double error, double weight) { return weight * error * error; });
  });
}

// A counting sort: counts are small numbers, and equal ones keep their order.
RowOrder::RowOrder(const std::vector<RowTotal>& totals)
    : rows(totals.size()), places(totals.size()) {
  const std::int64_t longest = std::ranges::max(totals, {}, &RowTotal::count).count;
  std::vector<Index> next(longest + 1);
  for (const RowTotal& total : totals) ++next[longest - total.count];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Index{0});
  for (Index row = 0; row < std::ssize(totals); ++row) {
    places[row] = next[longest - totals[row].count]++;
    rows[places[row]] = row;
  }
}

}  // namespace rankfold
