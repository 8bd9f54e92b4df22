// Operations on whole sparse matrices.
#pragma once

#include <cstdint>
#include <span>

#include "rankfold/ratings.h"
#include "support/team.h"

namespace rankfold {

/// Row ranges for a loop that spends about `cost` simple operations on an entry.
Cuts row_cuts(const SparseMatrix& matrix, std::int64_t cost = 1);

/// Row ranges for a loop in which each range keeps its own totals for every column: few enough
/// for the totals to stay small beside the entries.
Cuts scatter_cuts(const SparseMatrix& matrix);

SparseMatrix transpose(const SparseMatrix& matrix, const Team& team);

/// The entries whose label is `wanted`, without the users and items that this leaves empty.
Ratings select(const Ratings& ratings, std::span<const std::uint8_t> labels, std::uint8_t wanted,
               const Team& team);

}  // namespace rankfold
