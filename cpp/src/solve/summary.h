// What one pass over the training ratings says about them.
//
// Trainers work in standard units, so that their defaults hold on any scale and no square
// overflows: z = (rating - offset) / spread, and w = weight / mean_weight.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rankfold/ratings.h"
#include "support/cluster.h"
#include "support/team.h"

namespace rankfold {

struct RowTotal {
  double weight = 0;  // sum w
  double sum = 0;     // sum w (rating - mean) / spread
  std::int64_t count = 0;

  void operator+=(const RowTotal& other) {
    weight += other.weight;
    sum += other.sum;
    count += other.count;
  }
};

struct Summary {
  /// Without biases the offset is 0; with them it is the mean. In a cluster it is of all shares.
  Summary(const SparseMatrix& by_user, bool biases, const Team& team, Cluster holders = {});

  float standardise(float rating) const {
    return static_cast<float>((rating - offset) * per_spread);
  }

  Cluster cluster;
  std::int64_t entries = 0;
  double count = 0;  // Those whose weight is not 0. It is also sum w, and sum w z^2.
  double mean_weight = 1;
  double mean = 0;
  double deviation = 0;  // The standard deviation, in standard units.
  double offset = 0;
  double spread = 1;  // The root mean square of rating - offset, or 1 if that is 0.
  double per_spread = 1;
  float lowest = 0;
  float highest = 0;
  std::vector<RowTotal> users;
  std::vector<RowTotal> items;
};

/// A rating of weight 0 counts as 0.
Array<float> standard_ratings(const SparseMatrix& by_user, const Summary& summary);
/// Empty if the matrix has none.
Array<float> standard_weights(const SparseMatrix& by_user, const Summary& summary);

/// sum w e^2. Empty weights are all 1.
double squared_errors(std::span<const float> errors, std::span<const float> weights,
                      const Team& team);

/// The rows, from the one with the most ratings down.
struct RowOrder {
  explicit RowOrder(const std::vector<RowTotal>& totals);

  std::vector<Index> rows;    // The row in each place.
  std::vector<Index> places;  // The place of each row.
};

/// Calls body(weight_of), where weight_of(k) is entry k's weight divided by `unit`. It is a
/// constant if the matrix has no weights.
template <class Body>
auto with_weights(const SparseMatrix& matrix, double unit, const Body& body) {
  if (matrix.weights.empty()) return body([](std::int64_t) { return 1.0; });
  return body([weights = matrix.weights.data(), scale = 1 / unit](std::int64_t k) {
    return scale * weights[k];
  });
}

}  // namespace rankfold
