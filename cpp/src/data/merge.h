// Two sets of ratings as one.
#pragma once

#include <cstdint>

#include "rankfold/ratings.h"
#include "support/team.h"

namespace rankfold {

/// Positions before and after more ids have joined an IdMap.
struct Renumbering {
  Renumbering(const IdMap& old, const IdMap& joined, const Team& team);

  Array<Index> of_old;
  Array<Index> to_old;  // kUnknown for a new id.
};

struct Merged {
  /// Where an entry of the fresh ratings went.
  struct Arrival {
    Index user;
    Index item;
    std::int64_t entry;
    std::int64_t old_entry;  // The one for the same pair, or kUnknown.
  };

  Ratings ratings;
  Renumbering users;
  Renumbering items;
  Array<Arrival> arrivals;  // In the order of the entries.
};

/// A set without weights counts as having `usual_weight`. Fresh ratings without times count as the
/// latest; if the old ones have none, the result has none.
Merged merge(const Ratings& old, const Ratings& fresh, Duplicates rule, float usual_weight,
             const Team& team);

}  // namespace rankfold
