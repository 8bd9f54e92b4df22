#pragma once

#include <cstdint>
#include <span>

#include "rankfold/ids.h"
#include "support/team.h"

namespace rankfold {

/// The ids that occur in a column. `name` is the column's, for errors.
IdMap distinct_ids(const IdColumn& column, const char* name, const Team& team);

/// The ids whose flag is set.
IdMap kept_ids(const IdMap& ids, std::span<const std::uint8_t> keep);

/// For each position in `from`, the position of the same id in `to`, or kUnknown.
Array<Index> translate(const IdMap& from, const IdMap& to, const Team& team);

/// Sets a flag that other threads may be setting too. Reading first keeps its cache line shared.
inline void raise_flag(std::uint8_t& flag) {
  if (__atomic_load_n(&flag, __ATOMIC_RELAXED) == 0) __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
}

}  // namespace rankfold
