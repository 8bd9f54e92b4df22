// Who rated what: id maps and a sparse matrix.
#pragma once

#include <cstdint>
#include <span>

#include "rankfold/array.h"
#include "rankfold/execution.h"
#include "rankfold/ids.h"

namespace rankfold {

struct SparseRow {
  std::span<const Index> indices;
  std::span<const float> values;
};

/// Compressed sparse rows: row r is entries [offsets[r], offsets[r + 1]), in rising column order.
struct SparseMatrix {
  Index columns = 0;
  Shared<std::int64_t> offsets = Array<std::int64_t>{0};
  Shared<Index> indices;
  Shared<float> values;
  Shared<float> weights;  ///< Empty: every weight is 1.

  Index rows() const { return static_cast<Index>(offsets.size() - 1); }
  std::int64_t size() const { return offsets.back(); }
  std::int64_t length(std::int64_t row) const { return offsets[row + 1] - offsets[row]; }
  SparseRow row(std::int64_t index) const {
    return {indices.subspan(offsets[index], length(index)),
            values.subspan(offsets[index], length(index))};
  }
  float weight(std::int64_t entry) const { return weights.empty() ? 1 : weights[entry]; }
};

/// What becomes of the rows that share a user and an item. The result has their latest time.
enum class Duplicates : std::uint8_t {
  kDefault,  ///< kLatest for ratings, kSum for events.
  kLatest,   ///< By time, then by row.
  kMean,     ///< The weighted mean. The weights add up.
  kSum,      ///< The weights are averaged.
  kError,
};

/// Cheap to copy. Every user and item has at least one rating, but in Model::ratings, and
/// no pair has two. The contents do not depend on the order of the rows that they were built from.
struct Ratings {
  IdMap users;
  IdMap items;
  SparseMatrix by_user;
  Shared<double> times;     ///< One for each entry of by_user, or empty.
  bool are_events = false;  ///< Whether the values count rows that came with no rating.
  Duplicates duplicates =
      Duplicates::kDefault;  ///< The rule that was asked for. update() keeps to it.

  std::int64_t size() const { return by_user.size(); }
};

/// Borrowed columns of equal length. All but the first two may be empty.
struct Columns {
  IdColumn users;
  IdColumn items;
  std::span<const float> ratings{};  ///< NaN: not rated. Empty: each row is an event worth 1.
  std::span<const double> times{};
  std::span<const float> weights{};  ///< On the squared error; not negative.
  /// With these, `users` may have any length, and row k has the user users[user_codes[k]].
  std::span<const Index> user_codes{};
  std::span<const Index> item_codes{};
};

struct BuildResult {
  Ratings ratings;
  std::int64_t unrated = 0;  ///< Rows left out for a NaN rating.
  std::int64_t merged = 0;   ///< Rows merged into another row of the same pair.
};

/// Throws CellError for the first unusable cell.
BuildResult build_ratings(const Columns& columns, Duplicates duplicates = Duplicates::kDefault,
                          const Execution& execution = {});

}  // namespace rankfold
