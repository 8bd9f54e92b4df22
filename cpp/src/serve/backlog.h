// The changes that wait for their items to be solved again.
#pragma once

#include <span>
#include <vector>

#include "data/merge.h"
#include "rankfold/model.h"

namespace rankfold {

/// The rows to refit, and how much of each has changed since it last was.
struct Due {
  std::vector<Index> rows;
  std::vector<float> fresh_shares;
};

/// A model's pending changes and an update's, under the grown model's ids.
class Backlog {
 public:
  Backlog(const Pending& pending, const SparseMatrix& before,
          std::span<const Merged::Arrival> changes);

  /// The items whose changes have come to a hundredth of their popularity.
  Due due(std::span<const float> popularity) const;
  /// What is left once those have been solved.
  Pending without(const Due& due) const;

 private:
  struct Change {
    Index user;
    Index item;
    float value;
    float weight;
  };

  std::vector<Change> changes_;
};

/// The ratings of these items, in rising order, as they were when each was last solved.
SparseMatrix columns_as_solved(const Model& model, std::span<const Index> items, const Team& team);

}  // namespace rankfold
