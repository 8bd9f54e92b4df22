// The one least-squares solver. With the other side fixed, each row minimises
//   sum w (t - s)^2 over its entries + w0 sum s^2 over the rest
//     + penalty |x - prior|^2 + bias_penalty b^2
// where s = x . other factors + b, and t is the entry's value less the other side's bias.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/sparse.h"
#include "kernels/kernels.h"
#include "rankfold/options.h"
#include "solve/dense.h"
#include "solve/side.h"
#include "support/team.h"

namespace rankfold {

struct RowObjective {
  float penalty = 0;
  const Factors* priors = nullptr;     // Null: all 0.
  float missing_weight = 0;            // w0. No weight may be below it.
  const CholeskyRoot* root = nullptr;  // shared_root(), if the other side is given only in part.
  // These need a w0 of 0.
  std::span<const float> penalty_scales{};  // One for each row. Empty: all 1.
  std::optional<float> bias_penalty{};      // Unset: neither side has biases.
  bool nonnegative = false;
};

/// Of the part of the matrix that every row has,  w0 F'F + penalty I,  given F'F.
CholeskyRoot shared_root(DoubleRows gram, const RowObjective& objective, const Team& team);

/// Those of rows [begin, end).
double penalties_of(const Side& own, const RowObjective& objective, std::int64_t begin,
                    std::int64_t end);

class RowSolver {
 public:
  /// Empty values, like empty weights, are all 1.
  RowSolver(SparseDraft entries, int rank, Solver solver, int steps, const Team& team);

  /// From now on it leaves the other rows alone.
  void keep_to(Range rows);

  /// Improves `own` in place. Returns all errors, and the penalties of this side.
  Loss solve(Side& own, const Side& other, const RowObjective& objective) const;

  /// Draws every row from its posterior. It fills in the job's pattern, weights, rank and scratch.
  void draw(const kernels::DrawJob& job, Random random) const;

  const SparseMatrix& entries() const { return entries_; }

 private:
  Loss solve_with_missing(Side& own, const Side& other, const RowObjective& objective) const;
  double run_kernel(kernels::SolveJob job, std::int64_t begin, std::int64_t end) const;
  Loss sum_over_rows(const std::function<Loss(std::int64_t, std::int64_t)>& task) const;

  const Team& team_;
  SparseMatrix entries_;
  int rank_;
  Solver solver_;
  int steps_;
  Cuts cuts_;
  std::vector<std::int64_t> heaviest_first_;
  mutable Factors
      whitened_;  // Kept, since fresh pages for millions of rows cost as much as a solve.
};

}  // namespace rankfold
