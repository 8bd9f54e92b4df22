// The two halves of an epoch of ALS. In a cluster each member solves for its own users and for a
// range of the items, whose ratings it fetches once, and hands the rows to all others.
#pragma once

#include "solve/row_solver.h"
#include "solve/summary.h"

namespace rankfold {

class Alternation {
 public:
  Alternation(SparseDraft by_user, const Summary& summary, int rank, Solver solver, int steps,
              const Team& team);

  /// As RowSolver::solve.
  Loss solve_users(Side& users, const Side& items, const RowObjective& objective) const;
  Loss solve_items(Side& items, const Side& users, const RowObjective& objective) const;

  const RowSolver& item_solver() const { return item_solver_; }

 private:
  Loss published(Loss loss, Side& solved, const Cuts& owners) const;

  const Cluster& cluster_;
  Cuts item_owners_;
  RowSolver user_solver_;
  RowSolver item_solver_;
};

}  // namespace rankfold
