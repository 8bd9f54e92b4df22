// The nearest-neighbour models. Their similarities and their scores are both sums over a sparse
// row times a sparse matrix, so no square matrix is ever formed.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/sparse.h"
#include "kernels/kernels.h"
#include "rankfold/model.h"
#include "solve/fold_in.h"

namespace rankfold {

/// One thread's sums, four for each column, of which it knows the ones that are not 0.
class Tally {
 public:
  /// Adds terms(x) at y, for each entry x of the row and each y in the row of the matrix that it
  /// names. Then calls visit(column, sums) for each column that got at least `fewest`, which the
  /// last sum must count.
  template <class Terms, class Visit>
  void sweep(const SparseRow& row, const SparseMatrix& matrix, const Terms& terms,
             const Visit& visit, const Team& team, float fewest = 1);

 private:
  Array<float> sums_;
  Array<Index> met_;
};

/// What a Neighbourhood's model works out once from its ratings and biases.
class NeighbourIndex {
 public:
  NeighbourIndex(const Model& model, const Team& team);

  /// What the biases leave of these ratings, in standard units. For events, 1.
  SparseMatrix residuals(const SparseMatrix& ratings, std::span<const float> user_biases,
                         const Team& team) const;
  /// Those of a user, or of an item.
  SparseRow residuals_of(Role role, Index row) const { return by_role(role).row(row); }

  /// The rows on this side with a positive similarity to one that has these residuals.
  void similar(Role role, const SparseRow& residuals, Tally& tally, std::vector<Listed>& found,
               const Team& team) const;
  /// The best of them, other than `self`, in no order.
  void nearest(Role role, const SparseRow& residuals, Index self, Tally& tally,
               std::vector<Listed>& found, const Team& team) const;

  /// What its neighbours add to a pair's biases.
  float pull(Index user, Index item) const;
  /// The same for all items where it is not 0. `user` is kUnknown for a visitor.
  void pulls(Index user, const SparseRow& residuals, Tally& tally, std::vector<Listed>& found,
             const Team& team) const;
  /// The part of each of the user's items in pull(), for a model of items.
  std::vector<Listed> parts(Index user, Index item) const;

  /// Finds the neighbours of these rows again.
  void renew(std::span<const Index> rows, const Team& team);
  const SparseMatrix& neighbours() const { return settings_.nearest; }

 private:
  const SparseMatrix& by_role(Role role) const { return role == Role::kUser ? by_user_ : by_item_; }
  Role role() const { return settings_.of_users ? Role::kUser : Role::kItem; }
  float pull_of(float weighted, float weight) const;

  Neighbourhood settings_;
  Shared<float> item_biases_;
  double offset_;
  double spread_;
  bool are_events_;
  SparseMatrix by_user_;
  SparseMatrix by_item_;
  SparseMatrix followers_;  // For each item, those that have it as a neighbour.
};

/// Gives a model its index, after finding the neighbours of these rows again.
void index_neighbours(Model& model, std::span<const Index> rows, const Team& team);

}  // namespace rankfold
