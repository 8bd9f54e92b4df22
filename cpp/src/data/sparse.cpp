#include "data/sparse.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "data/encode_ids.h"

namespace rankfold {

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

SparseMatrix transpose(const SparseMatrix& matrix, const Team& team) {
  const Cuts cuts = scatter_cuts(matrix);
  std::vector<Array<std::int64_t>> cursors(cuts.parts());
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    cursors[part].assign(matrix.columns, 0);
    const std::int64_t end = matrix.offsets[cuts.end(part)];
    for (auto k = matrix.offsets[cuts.begin(part)]; k < end; ++k)
      ++cursors[part][matrix.indices[k]];
  });

  SparseMatrix result;
  result.columns = matrix.rows();
  result.offsets.reserve(matrix.columns + std::size_t{1});
  std::int64_t total = 0;
  for (Index column = 0; column < matrix.columns; ++column) {
    for (auto& cursor : cursors) total += std::exchange(cursor[column], total);
    result.offsets.push_back(total);
  }

  result.indices.resize(matrix.indices.size());
  result.values.resize(matrix.values.size());
  result.weights.resize(matrix.weights.size());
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
        if (labels[k] != wanted) continue;
        ++count;
        raise_flag(keep_item[all.indices[k]]);
      }
      starts[user + 1] = count;
      keep_user[user] = count > 0;
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  Ratings part{kept_ids(ratings.users, keep_user),
               kept_ids(ratings.items, keep_item),
               {},
               {},
               ratings.are_events};
  Array<Index> new_item(all.columns);
  std::exclusive_scan(keep_item.begin(), keep_item.end(), new_item.begin(), Index{0});

  SparseMatrix& matrix = part.by_user;
  matrix.columns = part.items.size();
  matrix.offsets = starts;
  matrix.offsets.erase(std::ranges::unique(matrix.offsets).begin(), matrix.offsets.end());
  matrix.indices.resize(matrix.size());
  matrix.values.resize(matrix.size());
  matrix.weights.resize(all.weights.empty() ? 0 : matrix.size());
  part.times.resize(ratings.times.empty() ? 0 : matrix.size());
  team.parallel_for(cuts, [&](auto begin, auto end) {
    // Every entry is copied, and the unwanted ones are overwritten: no branch to mispredict.
    for (auto k = all.offsets[begin], to = starts[begin]; to < starts[end]; ++k) {
      matrix.indices[to] = new_item[all.indices[k]];
      matrix.values[to] = all.values[k];
      if (!all.weights.empty()) matrix.weights[to] = all.weights[k];
      if (!ratings.times.empty()) part.times[to] = ratings.times[k];
      to += labels[k] == wanted;
    }
  });
  return part;
}

}  // namespace rankfold
