#include "data/sparse.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "data/encode_ids.h"
#include "kernels/kernels.h"

namespace rankfold {

void SparseDraft::allocate(bool has_values, bool has_weights) {
  const auto make_room = [&](auto& column) {
    column.reserve(size() + kernels::kEntriesReadAhead);
    column.resize(size());
  };
  make_room(indices);
  if (has_values) make_room(values);
  if (has_weights) make_room(weights);
}

SparseMatrix SparseDraft::finish() {
  return {columns, std::move(offsets), std::move(indices), std::move(values), std::move(weights)};
}

SparseDraft draft_like(const SparseMatrix& matrix, bool has_values, bool has_weights) {
  SparseDraft draft{matrix.columns, {matrix.offsets.begin(), matrix.offsets.end()}};
  draft.allocate(has_values, has_weights);
  return draft;
}

SparseDraft draft_of(const SparseMatrix& matrix) {
  SparseDraft draft = draft_like(matrix, true, false);
  std::ranges::copy(matrix.indices, draft.indices.begin());
  std::ranges::copy(matrix.values, draft.values.begin());
  return draft;
}

SparseMatrix blank_matrix(Index rows, Index columns) {
  return SparseDraft{columns, Array<std::int64_t>(rows + std::size_t{1}, 0)}.finish();
}

SparseMatrix side_by_side(std::span<const SparseMatrix> matrices, const Team& team) {
  SparseDraft wide{0, Array<std::int64_t>(matrices[0].offsets.size(), 0)};
  for (const SparseMatrix& matrix : matrices) {
    wide.columns += matrix.columns;
    std::ranges::transform(wide.offsets, matrix.offsets, wide.offsets.begin(), std::plus());
  }
  wide.allocate(true, false);
  team.parallel_for(Cuts::by_size(wide.offsets, 1, kGrain), [&](auto begin, auto end) {
    for (auto row = begin, to = wide.offsets[begin]; row < end; ++row) {
      for (Index first = 0; const SparseMatrix& matrix : matrices) {
        for (auto k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k, ++to) {
          wide.indices[to] = first + matrix.indices[k];
          wide.values[to] = matrix.values[k];
        }
        first += matrix.columns;
      }
    }
  });
  return wide.finish();
}

Array<float> counted_entries(const SparseMatrix& matrix) {
  Array<float> counts(matrix.rows());
  for (Index row = 0; row < matrix.rows(); ++row) {
    std::int64_t count = matrix.length(row);
    if (!matrix.weights.empty())
      count -= std::ranges::count(matrix.weights.subspan(matrix.offsets[row], count), 0.0F);
    counts[row] = static_cast<float>(count);
  }
  return counts;
}

EntryOrder entries_by_row(const SparseMatrix& matrix) {
  EntryOrder order{{matrix.offsets.begin(), matrix.offsets.end()},
                   Array<std::int64_t>(matrix.size())};
  std::iota(order.entries.begin(), order.entries.end(), 0);
  return order;
}

EntryOrder entries_by_column(const SparseMatrix& matrix, const Team& team) {
  EntryOrder order{Array<std::int64_t>(matrix.columns + std::size_t{1}, 0),
                   Array<std::int64_t>(matrix.size())};
  const auto columns = matrix.indices.first(matrix.size());
  team.for_each(columns, [&](Index column) { ++order.offsets[column + 1]; });
  std::partial_sum(order.offsets.begin(), order.offsets.end(), order.offsets.begin());
  Array<std::int64_t> cursors = order.offsets;
  std::int64_t entry = 0;
  team.for_each(columns, [&](Index column) { order.entries[cursors[column]++] = entry++; });
  return order;
}

SparseMatrix matrix_of(std::span<std::vector<Listed>> lists, Index columns, const Team& team) {
  SparseDraft matrix{columns};
  for (const auto& list : lists) matrix.offsets.push_back(matrix.size() + std::ssize(list));
  matrix.allocate(true, false);
  team.parallel_for(Cuts::by_size(matrix.offsets, 1, kGrain / 8), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      std::ranges::sort(lists[row], {}, &Listed::item);
      std::ranges::transform(lists[row], matrix.indices.begin() + matrix.offsets[row],
                             &Listed::item);
      std::ranges::transform(lists[row], matrix.values.begin() + matrix.offsets[row],
                             &Listed::score);
    }
  });
  return matrix.finish();
}

Array<Index> every_position(Index size) {
  Array<Index> positions(size);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

Cuts row_cuts(const SparseMatrix& matrix, std::int64_t cost) {
  const std::int64_t parts = matrix.size() * cost / kGrain;
  return Cuts::balanced(matrix.offsets, std::min<std::int64_t>(parts, matrix.rows()));
}

Cuts scatter_cuts(const SparseMatrix& matrix) {
  const std::int64_t parts = matrix.size() / std::max(kGrain, std::int64_t{16} * matrix.columns);
  const std::int64_t least = matrix.size() < 4 * kGrain ? 1 : 2;
  const auto even = std::bit_floor(static_cast<std::uint64_t>(std::max(parts, least)));
  return Cuts::balanced(matrix.offsets,
                        std::min<std::int64_t>(static_cast<std::int64_t>(even), 32));
}

SparseDraft transpose(const SparseMatrix& matrix, const Team& team) {
  const Cuts cuts = scatter_cuts(matrix);
  std::vector<Array<std::int64_t>> cursors(cuts.parts());
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    cursors[part].assign(matrix.columns, 0);
    const std::int64_t end = matrix.offsets[cuts.end(part)];
    for (auto k = matrix.offsets[cuts.begin(part)]; k < end; ++k)
      ++cursors[part][matrix.indices[k]];
  });

  SparseDraft result{matrix.rows()};
  result.offsets.reserve(matrix.columns + std::size_t{1});
  std::int64_t total = 0;
  for (Index column = 0; column < matrix.columns; ++column) {
    for (auto& cursor : cursors) total += std::exchange(cursor[column], total);
    result.offsets.push_back(total);
  }

  result.allocate(!matrix.values.empty(), !matrix.weights.empty());
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    for (auto row = cuts.begin(part); row < cuts.end(part); ++row) {
      for (auto k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
        const std::int64_t to = cursors[part][matrix.indices[k]]++;
        result.indices[to] = static_cast<Index>(row);
        if (!matrix.values.empty()) result.values[to] = matrix.values[k];
        if (!matrix.weights.empty()) result.weights[to] = matrix.weights[k];
      }
    }
  });
  return result;
}

SparseMatrix take_rows(const SparseMatrix& matrix, std::span<const Index> wanted,
                       const Team& team) {
  SparseDraft taken{matrix.columns};
  for (const Index row : wanted)
    taken.offsets.push_back(taken.size() + (row == kUnknown ? 0 : matrix.length(row)));
  taken.allocate(true, !matrix.weights.empty());
  team.parallel_for(Cuts::by_size(taken.offsets, 1, kGrain), [&](auto begin, auto end) {
    for (auto k = begin; k < end; ++k) {
      const auto copy = [&](const auto& from, auto& to) {
        if (from.empty() || wanted[k] == kUnknown) return;
        std::copy(from.begin() + matrix.offsets[wanted[k]],
                  from.begin() + matrix.offsets[wanted[k] + 1], to.begin() + taken.offsets[k]);
      };
      copy(matrix.indices, taken.indices);
      copy(matrix.values, taken.values);
      copy(matrix.weights, taken.weights);
    }
  });
  return taken.finish();
}

// One scan finds the entries, which are usually few; only those are transposed.
SparseMatrix take_columns(const SparseMatrix& matrix, std::span<const Index> wanted,
                          const Team& team) {
  Array<Index> place_of(matrix.columns, kUnknown);
  for (Index k = 0; k < std::ssize(wanted); ++k) place_of[wanted[k]] = k;

  SparseDraft narrow{static_cast<Index>(wanted.size()),
                     Array<std::int64_t>(matrix.offsets.size(), 0)};
  const Cuts cuts = row_cuts(matrix);
  std::vector<std::vector<std::int64_t>> found(cuts.parts());
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    const Index* const places = place_of.data();
    const Index* const indices = matrix.indices.data();
    for (auto row = cuts.begin(part); row < cuts.end(part); ++row) {
      for (auto k = matrix.offsets[row], end = matrix.offsets[row + 1]; k < end; ++k) {
        if (places[indices[k]] == kUnknown) [[likely]]
          continue;
        found[part].push_back(k);
        ++narrow.offsets[row + 1];
      }
    }
  });
  std::partial_sum(narrow.offsets.begin(), narrow.offsets.end(), narrow.offsets.begin());

  narrow.allocate(true, !matrix.weights.empty());
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    std::int64_t to = narrow.offsets[cuts.begin(part)];
    for (const std::int64_t k : found[part]) {
      narrow.indices[to] = place_of[matrix.indices[k]];
      narrow.values[to] = matrix.values[k];
      if (!matrix.weights.empty()) narrow.weights[to] = matrix.weights[k];
      ++to;
    }
  });
  return transpose(narrow.finish(), team).finish();
}

SparseMatrix with_rows(const SparseMatrix& matrix, std::span<const Index> replaced,
                       const SparseMatrix& rows) {
  SparseDraft result{matrix.columns};
  result.indices.reserve(matrix.size() + rows.size());
  result.values.reserve(matrix.size() + rows.size());
  for (Index row = 0, next = 0; row < matrix.rows(); ++row) {
    const bool is_replaced = next < std::ssize(replaced) && replaced[next] == row;
    const auto [indices, values] = is_replaced ? rows.row(next++) : matrix.row(row);
    result.indices.insert(result.indices.end(), indices.begin(), indices.end());
    result.values.insert(result.values.end(), values.begin(), values.end());
    result.offsets.push_back(std::ssize(result.indices));
  }
  return result.finish();
}

Ratings select(const Ratings& ratings, std::span<const std::uint8_t> labels, std::uint8_t wanted,
               const Team& team) {
  const SparseMatrix& all = ratings.by_user;
  const Cuts cuts = row_cuts(all);
  Array<std::int64_t> starts(all.offsets.size(), 0);
  Array<std::uint8_t> keep_user(all.rows());
  Array<std::uint8_t> keep_item(all.columns, 0);
  team.parallel_for(cuts, [&](auto begin, auto end) {
    for (auto user = begin; user < end; ++user) {
      std::int64_t count = 0;
      for (auto k = all.offsets[user]; k < all.offsets[user + 1]; ++k) {
        count += labels[k] == wanted;
        raise_flag(keep_item[all.indices[k]], labels[k] == wanted);
      }
      starts[user + 1] = count;
      keep_user[user] = count > 0;
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  Ratings part = ratings;
  part.users = kept_ids(ratings.users, keep_user, team);
  part.items = kept_ids(ratings.items, keep_item, team);
  Array<Index> new_item(all.columns);
  std::exclusive_scan(keep_item.begin(), keep_item.end(), new_item.begin(), Index{0});

  SparseDraft matrix{part.items.size(), starts};
  matrix.offsets.erase(std::ranges::unique(matrix.offsets).begin(), matrix.offsets.end());
  matrix.allocate(true, !all.weights.empty());
  Array<double> times(ratings.times.empty() ? 0 : matrix.size());
  team.parallel_for(cuts, [&](auto begin, auto end) {
    // Every entry is copied, and the unwanted ones are overwritten: no branch to mispredict.
    for (auto k = all.offsets[begin], to = starts[begin]; to < starts[end]; ++k) {
      matrix.indices[to] = new_item[all.indices[k]];
      matrix.values[to] = all.values[k];
      if (!all.weights.empty()) matrix.weights[to] = all.weights[k];
      if (!ratings.times.empty()) times[to] = ratings.times[k];
      to += labels[k] == wanted;
    }
  });
  part.by_user = matrix.finish();
  part.times = std::move(times);
  return part;
}

}  // namespace rankfold
