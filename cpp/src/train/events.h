// Clicks, plays and purchases, as the implicit models read them.
#pragma once

#include <optional>

#include "rankfold/ratings.h"
#include "solve/summary.h"
#include "support/team.h"

namespace rankfold {

/// The entries whose value and weight are above 0. A 0 says that nothing happened, as a missing
/// pair does. A negative value is refused.
class Events {
 public:
  Events(const Ratings& train, const Team& team, const Cluster& cluster = {});

  const SparseMatrix& by_user() const { return kept_ ? *kept_ : all_; }
  const Summary& summary() const { return summary_; }

 private:
  const SparseMatrix& all_;
  std::optional<SparseMatrix> kept_;  // If any entry had to go.
  Summary summary_;
};

}  // namespace rankfold
