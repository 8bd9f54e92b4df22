// The fitted factors are shrunk, and the regression shrinks them again; and obscure items, which
// are most, differ from the ones that get rated. So the predictions are calibrated on the ratings
// themselves, fold by fold. Features that say nothing end up scaled to nothing.
#include "content/regression.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/sparse.h"
#include "solve/dense.h"
#include "solve/ridge.h"

namespace rankfold {
namespace {

constexpr int kFolds = 5;
constexpr double kHalfTrust = 150;  // An item with this many ratings counts half as a perfect one.
constexpr double kFewRatings = 10;  // A prior matters to items with about as many as this.

/// rating - offset - user bias = factors (p . f) + bias b + shift, for predicted factors f and bias
/// b.
struct Calibration {
  double factors;
  double bias;
  double shift;
};

/// The weighted sums of the products of 1, p . f, b and what they should explain.
struct Moments {
  std::array<std::array<double, 4>, 4> sums{};

  void add(double weight, const std::array<double, 4>& terms) {
    for (int a = 0; a < 4; ++a) {
      for (int b = a; b < 4; ++b) sums[a][b] += weight * terms[a] * terms[b];
    }
  }

  void operator+=(const Moments& other) {
    for (int k = 0; k < 16; ++k) sums[k / 4][k % 4] += other.sums[k / 4][k % 4];
  }

  // The two slopes are all but independent. Few items cannot calibrate, and leave them near 1.
  Calibration solve(double items, bool biases) const {
    constexpr double kSteadyItems = 20;
    constexpr double kSteepest = 5;
    const double per_weight = biases && sums[0][0] > 0 ? 1 / sums[0][0] : 0;
    const auto moment = [&](int a, int b) {
      return sums[a][b] - sums[0][a] * sums[0][b] * per_weight;
    };
    const auto slope = [&](int k) {
      const double found = moment(k, k) > 1e-9 * sums[k][k] ? moment(k, 3) / moment(k, k) : 0;
      return std::lerp(1, std::clamp(found, 0.0, kSteepest), items / (items + kSteadyItems));
    };
    return {slope(1), slope(2),
            (sums[0][3] - slope(1) * sums[0][1] - slope(2) * sums[0][2]) * per_weight};
  }
};

// For each item, in standard units: its factors, its bias, and the log of its number of ratings.
Factors packed(const Model& model, const Team& team) {
  const int rank = model.items.factors.rank();
  const double spread = model.fold_in.spread;
  const auto factor_scale = static_cast<float>(1 / std::sqrt(spread));
  return fill_factors(model.item_ids.size(), rank + 2, team, [&](std::int64_t row, float* out) {
    for (int k = 0; k < rank; ++k) out[k] = factor_scale * model.items.factors.row(row)[k];
    out[rank] = static_cast<float>(model.items.biases[row] / spread);
    out[rank + 1] = std::log1p(model.popularity[row]);
  });
}

Side unpacked(const Factors& packed, Calibration scale, double spread, const Team& team) {
  const int rank = packed.rank() - 2;
  const auto factor_scale = static_cast<float>(scale.factors * std::sqrt(spread));
  Array<float> biases(packed.rows());
  Factors factors = fill_factors(packed.rows(), rank, team, [&](std::int64_t row, float* out) {
    for (int k = 0; k < rank; ++k) out[k] = factor_scale * packed.row(row)[k];
    biases[row] = static_cast<float>(scale.bias * spread * packed.row(row)[rank] + scale.shift);
  });
  return {std::move(biases), std::move(factors)};
}

// `weight_of(item)` is on each of its ratings.
Calibration calibrate(const Model& model, const Factors& predictions, const auto& weight_of,
                      const Team& team) {
  const SparseMatrix& all = model.ratings->by_user;
  const Parameters predicted = share(unpacked(predictions, {1, 1, 0}, model.fold_in.spread, team));
  const Array<float> scores = scores_at(all, model.users, predicted, team);
  const Moments moments = team.parallel_sum(row_cuts(all, 8), [&](auto begin, auto end) {
    Moments part;
    for (auto user = begin; user < end; ++user) {
      const double user_bias = model.users.biases[user];
      for (auto k = all.offsets[user]; k < all.offsets[user + 1]; ++k) {
        const double bias = predicted.biases[all.indices[k]];
        part.add(all.weight(k) * weight_of(all.indices[k]),
                 {1, scores[k] - user_bias - bias, bias, all.values[k] - model.offset - user_bias});
      }
    }
    return part;
  });
  const auto rated = std::ranges::count_if(model.popularity, [](float count) { return count > 0; });
  return moments.solve(static_cast<double>(rated), model.fold_in.biases);
}

// That a rated item is more popular than its features say is evidence too. Regressing the other
// errors on that one is as good as having had the count among the features.
Factors knowing_counts(Factors predicted, const Factors& targets) {
  const int count = targets.rank() - 1;
  const auto error = [&](std::int64_t row, int k) {
    return targets.row(row)[k] - predicted.row(row)[k];
  };
  std::vector<double> products(targets.rank());
  products[count] = 1;  // So that few items give little slope.
  for (std::int64_t row = 0; row < targets.rows(); ++row) {
    if (targets.row(row)[count] == 0) continue;
    for (int k = 0; k <= count; ++k) products[k] += error(row, count) * error(row, k);
  }
  for (std::int64_t row = 0; row < targets.rows(); ++row) {
    const double surprise = error(row, count) / products[count];
    for (int k = 0; k < count; ++k)
      predicted.row(row)[k] += static_cast<float>(surprise * products[k]);
  }
  return predicted;
}

// It grows with an item's ratings, and has a mean of 1 over the rated items.
std::vector<float> trust_in(std::span<const float> popularity) {
  std::vector<float> trust;
  for (const float count : popularity)
    trust.push_back(static_cast<float>(count / (count + kHalfTrust)));
  const auto rated = static_cast<double>(std::ssize(trust) - std::ranges::count(trust, 0));
  const auto scale = static_cast<float>(rated / std::reduce(trust.begin(), trust.end(), 0.0));
  for (float& each : trust) each *= scale;
  return trust;
}

}  // namespace

Regression regress(const Model& model, const SparseMatrix& features, double penalty,
                   const Team& team) {
  const double spread = model.fold_in.spread;
  const SparseMatrix inputs = with_constant(features, team);
  const Ridge ridge(features, penalty, team);
  const Factors targets = packed(model, team);
  const std::vector<float> trust = trust_in(model.popularity);
  const Shuffle order(inputs.rows(), Random(0));

  // The weights are the mean of the folds'.
  Factors weights = zeros(inputs.columns, targets.rank()).factors;
  Factors held_out = zeros(inputs.rows(), targets.rank()).factors;
  for (int fold = 0; fold < kFolds; ++fold) {
    std::vector<Index> left_out;
    std::vector<float> others = trust;
    for (std::int64_t k = fold; k < inputs.rows(); k += kFolds) {
      left_out.push_back(static_cast<Index>(order[k]));
      others[left_out.back()] = 0;
    }
    const Factors found = ridge.solve(targets, others);
    const Factors predicted = multiply(take_rows(inputs, left_out, team), found, team);
    for (Index k = 0; k < std::ssize(left_out); ++k)
      std::copy(predicted.row(k), predicted.row(k + 1), held_out.row(left_out[k]));
    std::transform(found.row(0), found.row(found.rows()), weights.row(0), weights.row(0),
                   [](float part, float sum) { return sum + part / kFolds; });
  }

  const auto any = [](Index /*item*/) { return 1.0; };
  const auto few = [&](Index item) { return 1 / (model.popularity[item] + kFewRatings); };
  const Calibration cold = calibrate(model, held_out, any, team);
  const Factors informed = knowing_counts(std::move(held_out), targets);
  Regression regression{unpacked(weights, {cold.factors, cold.bias, 0}, spread, team),
                        unpacked(informed, calibrate(model, informed, few, team), spread, team)};
  regression.weights.biases.back() += static_cast<float>(cold.shift);
  return regression;
}

Side apply_weights(const Parameters& weights, const SparseMatrix& features, const Team& team) {
  return multiply(with_constant(features, team), weights, team);
}

}  // namespace rankfold
