// What features say of each row's parameters: a ridge regression for each of their lanes, which
// moves one feature's weight at a time.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "rankfold/ratings.h"
#include "solve/move.h"
#include "support/team.h"

namespace rankfold {

/// A group is a matrix with a row for each of its features, which lists those who have it.
using FeatureGroups = std::vector<SparseMatrix>;

/// Each row of `entries` as a feature of its columns: for by_item, the items that a user has rated.
/// With n entries in the column and m in the row, the value is in proportion to n^-0.4 m^-0.2.
SparseMatrix implicit_features(const SparseMatrix& entries, const Team& team);

/// Two groups for the rows of `entries`: a constant, and the log of the number of entries.
FeatureGroups activity_features(const SparseMatrix& entries);

/// In each lane, a row is its features' weights plus a remainder. The remainders have one penalty,
/// and each group's weights another.
class Priors {
 public:
  /// For rows shaped like `start`, of which the first penalties.size() lanes count.
  Priors(const FeatureGroups& groups, const Factors& start, std::span<const float> penalties,
         float weight_penalty, const Team& team);

  /// Blocks of lanes are independent, and may be swept side by side.
  int blocks() const { return static_cast<int>(blocks_.size()); }
  void sweep(int block, const Factors& rows, const Move& move);

  const Factors& means() const { return means_; }
  /// The remainders', laid out as one row.
  const Array<float>& penalties() const { return penalties_; }

 private:
  using Lanes = std::array<float, kernels::kFeatureLanes>;

  struct Group {
    SparseMatrix features;
    Array<float> squares;
    Cuts cuts;
  };

  struct Weights {
    Array<float> values;
    Lanes penalties;
  };

  struct Block {
    int first;
    int lanes;
    Array<float> remainders;
    std::vector<Weights> groups;
  };

  void sweep_group(const Group& group, Weights& weights, Block& block, const Move& move) const;

  const Team& team_;
  std::vector<Group> groups_;
  std::vector<Block> blocks_;
  Factors means_;
  Array<float> penalties_;
};

}  // namespace rankfold
