#include "rankfold/content.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/encode_ids.h"
#include "data/sparse.h"
#include "rankfold/errors.h"
#include "support/require.h"

namespace rankfold {
namespace {

struct Owners {
  IdMap ids;
  Array<Index> positions;
};

Owners owners_of(const IdColumn& items, const Execution& execution) {
  return Team::run(execution, 4 * length(items), [&](const Team& team) {
    const EncodedColumn column(items, "item", team);
    Owners owners{column.ids(), Array<Index>(length(items))};
    column.read(0, owners.positions);
    return owners;
  });
}

}  // namespace

// Counting an item's words is building a matrix of events.
Content content_of_words(const IdColumn& items, std::span<const std::int64_t> offsets,
                         const IdColumn& words, const Execution& execution) {
  require(std::ssize(offsets) == length(items) + 1 && are_offsets(offsets, length(words)),
          "the offsets must cut the words into one text for each item");
  const Owners owners = owners_of(items, execution);
  Array<Index> owner_of_word(length(words));
  for (std::size_t k = 0; k < owners.positions.size(); ++k)
    std::fill_n(owner_of_word.begin() + offsets[k], offsets[k + 1] - offsets[k],
                owners.positions[k]);
  const Ratings counts =
      owner_of_word.empty()
          ? Ratings()
          : build_ratings({owner_of_word, words}, Duplicates::kSum, execution).ratings;

  Content content{owners.ids, counts.items, counts.by_user};
  Array<std::int64_t> starts(owners.ids.size() + std::size_t{1}, 0);  // With the empty texts' too.
  for (Index row = 0; row < counts.users.size(); ++row)
    starts[counts.users.integers()[row] + 1] = counts.by_user.length(row);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  content.values.offsets = std::move(starts);
  return content;
}

Content content_of_vectors(const IdColumn& items, std::span<const float> values, int width,
                           const Execution& execution) {
  require(width >= 1 && width <= kMaxRank, "item vectors must have from 1 to ", kMaxRank,
          " numbers, not ", width);
  require(std::ssize(values) == length(items) * width, "there must be one vector for each item");
  const Owners owners = owners_of(items, execution);
  SparseDraft matrix{width};
  for (Index row = 0; row < owners.ids.size(); ++row)
    matrix.offsets.push_back(matrix.size() + width);
  matrix.allocate(true, false);

  std::vector<bool> is_done(owners.ids.size());
  for (std::int64_t k = 0; k < length(items); ++k) {
    if (execution.poll && k % 1024 == 0) execution.poll();
    const Index row = owners.positions[k];
    const auto vector = values.subspan(k * width, width);
    if (is_done[row]) throw CellError(k, "item", "an id may have only one number or vector");
    if (!std::ranges::all_of(vector, [](float x) { return std::isfinite(x); }))
      throw CellError(k, "item", "its vector must hold finite numbers, with no gaps");
    is_done[row] = true;
    std::ranges::copy(vector, &matrix.values[matrix.offsets[row]]);
    std::iota(&matrix.indices[matrix.offsets[row]], matrix.indices.data() + matrix.offsets[row + 1],
              0);
  }
  return {owners.ids, std::nullopt, matrix.finish()};
}

}  // namespace rankfold
