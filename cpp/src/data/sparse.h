// Operations on whole sparse matrices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "rankfold/ratings.h"
#include "support/team.h"

namespace rankfold {

/// A SparseMatrix while it is being written.
struct SparseDraft {
  Index columns = 0;
  Array<std::int64_t> offsets{0};
  Array<Index> indices{};
  Array<float> values{};
  Array<float> weights{};

  std::int64_t size() const { return offsets.back(); }
  /// Makes room for size() entries, which are left unset, and for the kernels to read ahead.
  void allocate(bool has_values, bool has_weights);
  SparseMatrix finish();
};

/// A draft with the rows and columns of `matrix`, for new values and weights.
SparseDraft draft_like(const SparseMatrix& matrix, bool has_values, bool has_weights);

/// A copy of an unweighted matrix.
SparseDraft draft_of(const SparseMatrix& matrix);

/// An entry's weight over `unit`, or 1 in a matrix without weights.
inline double weight_in(double unit, const SparseMatrix& matrix, std::int64_t entry) {
  return matrix.weights.empty() ? 1 : matrix.weights[entry] / unit;
}

/// One with no entries.
SparseMatrix blank_matrix(Index rows, Index columns);

/// The matrices have as many rows each, and no weights.
SparseMatrix side_by_side(std::span<const SparseMatrix> matrices, const Team& team);

/// For each row, the number of its entries whose weight is not 0.
Array<float> counted_entries(const SparseMatrix& matrix);

/// A matrix's entries, in groups: group k is entries[offsets[k], offsets[k + 1]).
struct EntryOrder {
  Array<std::int64_t> offsets;
  Array<std::int64_t> entries;
};

EntryOrder entries_by_row(const SparseMatrix& matrix);
/// In the order of the transpose's.
EntryOrder entries_by_column(const SparseMatrix& matrix, const Team& team);

/// A position, and its score in some list.
struct Listed {
  Index item;
  float score;
};

/// A row for each list. It sorts them by position.
SparseMatrix matrix_of(std::span<std::vector<Listed>> lists, Index columns, const Team& team);

/// Whether they cut 0 .. size into ranges.
inline bool are_offsets(std::span<const std::int64_t> offsets, std::int64_t size) {
  return !offsets.empty() && offsets.front() == 0 && offsets.back() == size &&
         std::ranges::is_sorted(offsets);
}

/// 0, 1, 2 and so on.
Array<Index> every_position(Index size);

/// values[source] for each source, or `blank` for kUnknown.
template <class T>
Array<T> gathered(std::span<const T> values, std::span<const Index> sources, T blank = 0) {
  Array<T> result(sources.size());
  std::ranges::transform(sources, result.begin(),
                         [&](Index source) { return source == kUnknown ? blank : values[source]; });
  return result;
}

/// Row ranges for a loop that spends about `cost` simple operations on an entry.
Cuts row_cuts(const SparseMatrix& matrix, std::int64_t cost = 1);

/// Row ranges for a loop in which each range keeps its own totals for every column: few enough
/// for the totals to stay small beside the entries.
Cuts scatter_cuts(const SparseMatrix& matrix);

SparseDraft transpose(const SparseMatrix& matrix, const Team& team);

/// Row k of the result is row wanted[k] of the matrix (empty for kUnknown), or else its column
/// wanted[k].
SparseMatrix take_rows(const SparseMatrix& matrix, std::span<const Index> wanted, const Team& team);
SparseMatrix take_columns(const SparseMatrix& matrix, std::span<const Index> wanted,
                          const Team& team);

/// The matrix with its rows `replaced`, which rise, taken from `rows`. Neither has weights.
SparseMatrix with_rows(const SparseMatrix& matrix, std::span<const Index> replaced,
                       const SparseMatrix& rows);

/// The entries whose label is `wanted`, without the users and items that this leaves empty.
Ratings select(const Ratings& ratings, std::span<const std::uint8_t> labels, std::uint8_t wanted,
               const Team& team);

}  // namespace rankfold
