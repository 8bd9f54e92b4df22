// Two sets of ratings as one.
#pragma once

#include <cstdint>

#include "rankfold/ratings.h"
#include "support/team.h"

namespace rankfold {

struct Merged {
  /// Where an entry of the fresh ratings went.
  struct Arrival {
    Index user;
    Index item;
    std::int64_t entry;
    std::int64_t old_entry;  // The one for the same pair, or kUnknown.
  };

  Ratings ratings;
  Array<Index> old_users;  // Each user's position in the old ratings, or kUnknown.
  Array<Index> old_items;
  Array<Arrival> arrivals;  // In the order of the entries.
};

/// A set without weights counts as having `usual_weight`. Fresh ratings without times count as the
/// latest; if the old ones have none, the result has none.
Merged merge(const Ratings& old, const Ratings& fresh, Duplicates rule, float usual_weight,
             const Team& team);

}  // namespace rankfold
