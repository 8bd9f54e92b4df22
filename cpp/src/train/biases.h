// The best biases when there are no factors: Baseline's model, and the other trainers' start.
#pragma once

#include <optional>
#include <vector>

#include "rankfold/ratings.h"
#include "solve/summary.h"
#include "support/team.h"

namespace rankfold {

/// Minimises  sum w (z - b_u - b_i)^2 + user penalty |b_users|^2 + item penalty |b_items|^2,
/// where z is a rating less the mean, in standard units.
///
/// Penalties are given as the caller sets them, and held in standard units. One that is not given
/// is learned as the ratio of the noise's variance to the biases' (empirical Bayes). In a cluster,
/// the biases of other members' users stay 0.
class BiasSolver {
 public:
  struct Biases {
    std::vector<double> values;
    double penalty;
    bool learns_penalty;
    double freedom = 0;  // The effective number of parameters, sum n / (n + penalty).
    double squares = 0;  // |values|^2
  };

  BiasSolver(const SparseMatrix& by_user, const Summary& summary,
             std::optional<double> user_penalty, std::optional<double> item_penalty,
             const Team& team);

  /// Solves for the users, then for the items.
  void sweep();

  const Biases& users() const { return users_; }
  const Biases& items() const { return items_; }
  double squared_errors() const { return squared_errors_; }
  /// The variance of what the biases leave.
  double noise() const;

 private:
  void learn_penalty(Biases& biases) const;

  const SparseMatrix& by_user_;
  const Summary& summary_;
  const Team& team_;
  Cuts cuts_;
  std::vector<std::vector<double>> rater_biases_;  // For each part and item, sum w b_u.
  Biases users_;
  Biases items_;
  double squared_errors_;
};

}  // namespace rankfold
