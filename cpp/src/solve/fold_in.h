// One side's parameters from their ratings, with the other side fixed: Model::fold_in, put to the
// row solver.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rankfold/model.h"
#include "solve/row_solver.h"

namespace rankfold {

class FoldIn {
 public:
  /// For rows in this role. The other side must not change while this is in use.
  FoldIn(const Model& model, Role role, const Team& team);

  /// `rows` holds ratings as they were given, with positions on the other side as its columns.
  /// A model of events does not solve for biases, but may have them: `biases` has one a row.
  /// So have the `priors`, which take the place of 0 in a model of ratings.
  Side solve(const SparseMatrix& rows, std::span<const float> biases, const Team& team,
             const Parameters* priors = nullptr) const;

  /// A row's best factors are linear in its entries' targets. For a matrix of one row, which has
  /// these parameters now, this is each entry's part in  best factors . toward.
  Array<float> pulls(const SparseMatrix& row, const float* factors, float bias, const float* toward,
                     const Team& team) const;

  /// For rows whose priors come from these features.
  void tighten(const FeatureLevel& features);

  /// Roughly the number of simple operations in solving for this many entries.
  static std::int64_t cost(const Model& model, std::int64_t entries);

 private:
  /// In standard units, with the other side's biases taken from the targets.
  struct Problem {
    SparseDraft entries;
    Side other;
    std::vector<float> penalties;
  };

  Problem pose(const SparseMatrix& rows, std::span<const float> biases, const Team& team) const;
  void pose_rating_row(const SparseMatrix& rows, std::int64_t row, Problem& problem) const;
  void pose_event_row(const SparseMatrix& rows, std::int64_t row, float bias,
                      Problem& problem) const;
  RowObjective objective(const Problem& problem) const;
  float penalty_at(double weight) const;

  FoldInRule rule_;
  FoldInRule::Penalty penalty_;
  Parameters other_;
  double offset_;
  std::optional<OrdinalScale> ordinal_;
  std::optional<double> item_length_;  // What stands for an item's number of events in kMargin.
  std::optional<CholeskyRoot> root_;   // For events.
};

/// FoldIn::solve for these rows of the model, whose ratings are the rows of `entries`. They are
/// drawn to their priors.
Side solve_rows(const Model& model, Role role, std::span<const Index> rows,
                const SparseMatrix& entries, const Team& team);

/// Sets the penalties at which the model's own rows come closest to solving their problems.
void match_fold_in(Model& model, const Team& team);

}  // namespace rankfold
