// From columns to CSR. One pass through memory deals the rows into buckets of consecutive users,
// which lie in the matrix's own arrays; each bucket is then radix-sorted, and its repeated pairs
// merged, within the cache. Beside the columns and the result, that takes two bytes a row.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "data/encode_ids.h"
#include "data/entries.h"
#include "data/sparse.h"
#include "rankfold/cluster.h"
#include "rankfold/errors.h"
#include "rankfold/ratings.h"
#include "support/require.h"

namespace rankfold {
namespace {

constexpr std::int64_t kBucketRows = 1 << 13;
constexpr std::int64_t kMostBuckets = 1 << 11;
constexpr int kMostUserBits = 16;

bool is_rated(const Columns& columns, std::int64_t row) {
  return columns.ratings.empty() || !std::isnan(columns.ratings[row]);
}

// Scans in parallel, and again in order if it finds a fault, so that the first one is reported.
template <class Value, class IsValid>
void check_cells(const Columns& columns, std::span<const Value> values, const IsValid& is_valid,
                 const char* name, const char* problem, const Team& team) {
  const auto faults =
      team.parallel_sum(Cuts::every(kGrain, std::ssize(values)), [&](auto b, auto e) {
        return std::count_if(values.begin() + b, values.begin() + e, std::not_fn(is_valid));
      });
  for (std::int64_t row = 0; faults > 0 && row < std::ssize(values); ++row) {
    if (!is_valid(values[row]) && is_rated(columns, row)) throw CellError(row, name, problem);
  }
}

void check_columns(const Columns& columns, const Team& team) {
  check_lengths(columns);
  check_cells(
      columns, columns.ratings, [](float rating) { return !std::isinf(rating); }, "rating",
      kFiniteRatings, team);
  check_cells(
      columns, columns.times, [](double time) { return std::isfinite(time); }, "time",
      "a time must be a finite number or a date", team);
  check_cells(
      columns, columns.weights, [](float weight) { return std::isfinite(weight) && weight >= 0; },
      "weight", "a weight must be finite and not negative", team);
}

template <class Entry>
class Builder {
 public:
  Builder(const Columns& columns, const EncodedColumn& users, const EncodedColumn& items,
          Duplicates duplicates, const Team& team)
      : columns_(columns),
        duplicates_(duplicates),
        team_(team),
        rows_(row_count(columns)),
        user_column_(users),
        item_column_(items) {
    const std::int64_t most = std::clamp<std::int64_t>(rows_ / kBucketRows, 1, kMostBuckets);
    while ((users_.size() - 1) >> shift_ >= most && shift_ < kMostUserBits) ++shift_;
    buckets_ = ((users_.size() - 1) >> shift_) + 1;
  }

  BuildResult build() {
    deal_into_buckets();
    const std::int64_t rated = starts_.back();
    matrix_.offsets.assign(users_.size() + std::size_t{1}, 0);
    team_.parallel_for(buckets_, [&](std::int64_t bucket) { tidy(bucket); });
    std::partial_sum(matrix_.offsets.begin(), matrix_.offsets.end(), matrix_.offsets.begin());
    places_ = Array<std::uint16_t>();

    const std::int64_t merged = rated - matrix_.size();
    if (merged > 0) {
      close_gaps(matrix_.indices);
      close_gaps(matrix_.values);
      close_gaps(matrix_.weights);
      close_gaps(times_);
    }
    return {{users_, items_, matrix_.finish(), std::move(times_), columns_.ratings.empty(),
             duplicates_},
            rows_ - rated,
            merged};
  }

 private:
  std::int64_t first_user(std::int64_t bucket) const {
    return std::min<std::int64_t>(bucket << shift_, users_.size());
  }

  // Calls visit(entry) for the rated rows of one part. Items are looked up if wanted.
  template <class Visit>
  void for_each_row(const Cuts& cuts, std::int64_t part, bool with_items, const Visit visit) const {
    constexpr std::int64_t kBatch = 1024;
    std::array<Index, kBatch> users{};
    std::array<Index, kBatch> items{};
    const Columns columns = columns_;
    for (std::int64_t first = cuts.begin(part); first < cuts.end(part); first += kBatch) {
      const std::int64_t count = std::min(cuts.end(part) - first, kBatch);
      user_column_.read(first, std::span(users).first(count));
      if (with_items) item_column_.read(first, std::span(items).first(count));
      for (std::int64_t k = 0; k < count; ++k) {
        if (is_rated(columns, first + k))
          visit(read_entry<Entry>(users[k], items[k], columns, first + k));
      }
    }
  }

  // Rows keep their order within a bucket, which is how the last of a repeated pair is known.
  void deal_into_buckets() {
    const Cuts cuts = Cuts::every(std::max(kGrain, buckets_ * 512), rows_);
    std::vector<std::vector<std::int64_t>> cursors(cuts.parts());
    team_.parallel_for(cuts.parts(), [&](std::int64_t part) {
      cursors[part].resize(buckets_);
      for_each_row(cuts, part, false,
                   [counts = cursors[part].data(), shift = shift_](const Entry& entry) {
                     ++counts[entry.user >> shift];
                   });
    });

    std::int64_t total = 0;
    for (std::int64_t bucket = 0; bucket < buckets_; ++bucket) {
      for (auto& cursor : cursors) total += std::exchange(cursor[bucket], total);
      starts_.push_back(total);
    }

    matrix_.offsets = {total};
    matrix_.allocate(true, !columns_.weights.empty());
    times_.resize(columns_.times.empty() ? 0 : total);
    places_.resize(total);
    team_.parallel_for(cuts.parts(), [&](std::int64_t part) {
      for_each_row(cuts, part, true,
                   [arrays = EntryArrays(matrix_, times_), places = places_.data(),
                    cursor = cursors[part].data(), shift = shift_](const Entry& entry) {
                     const std::int64_t k = cursor[entry.user >> shift]++;
                     // Too many streams for the hardware to follow.
                     __builtin_prefetch(arrays.items + k + 16, 1);
                     __builtin_prefetch(arrays.ratings + k + 16, 1);
                     __builtin_prefetch(places + k + 32, 1);
                     arrays.write(entry, k);
                     places[k] = static_cast<std::uint16_t>(entry.user & ((1 << shift) - 1));
                   });
    });
  }

  // Sorts a bucket, moves its distinct pairs to its front, and counts them into offsets[user + 1].
  void tidy(std::int64_t bucket) {
    const EntryArrays arrays(matrix_, times_);
    const auto base = static_cast<Index>(first_user(bucket));
    const std::int64_t start = starts_[bucket];
    Array<Entry> entries(starts_[bucket + 1] - start);
    for (std::int64_t k = start; Entry& entry : entries) {
      if (k % kGrain == 0) team_.poll();  // One user may have most of the ratings.
      entry = arrays.read<Entry>(base + places_[k], k);
      ++k;
    }
    sort_by_pair<Entry>(entries, base, shift_, items_.size(), team_);

    const Duplicates rule = resolve(duplicates_, columns_.ratings.empty());
    std::int64_t kept = start;
    std::int64_t row_start = start;
    for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
      last = first + 1;
      while (last != entries.end() && pair_of(*last) == pair_of(*first)) ++last;
      const Index user = first->user;
      arrays.write(
          last - first == 1 ? *first : merge_repeats<Entry>({first, last}, rule, users_, items_),
          kept++);
      if (last == entries.end() || last->user != user)
        matrix_.offsets[user + 1] = kept - std::exchange(row_start, kept);
    }
  }

  // Moves the buckets together, over the places that merged rows have left.
  template <class T>
  void close_gaps(Array<T>& column) const {
    if (column.empty()) return;
    for (std::int64_t bucket = 0; bucket < buckets_; ++bucket) {
      team_.poll();
      const std::int64_t to = matrix_.offsets[first_user(bucket)];
      const std::int64_t count = matrix_.offsets[first_user(bucket + 1)] - to;
      std::memmove(column.data() + to, column.data() + starts_[bucket], count * sizeof(T));
    }
    column.resize(matrix_.size());
    if (column.size() < column.capacity() / 4 * 3) column.shrink_to_fit();
  }

  const Columns& columns_;
  Duplicates duplicates_;
  const Team& team_;
  std::int64_t rows_;
  const EncodedColumn& user_column_;
  const EncodedColumn& item_column_;
  const IdMap& users_ = user_column_.ids();
  const IdMap& items_ = item_column_.ids();
  int shift_ = 0;  // A bucket holds 2^shift users.
  std::int64_t buckets_ = 0;
  std::vector<std::int64_t> starts_{0};
  SparseDraft matrix_{items_.size()};
  Array<double> times_;
  Array<std::uint16_t> places_;  // Of each entry's user, in its bucket.
};

BuildResult build_coded(const Columns& columns, const EncodedColumn& users,
                        const EncodedColumn& items, Duplicates duplicates, const Team& team) {
  if (columns.times.empty() && columns.weights.empty())
    return Builder<PlainEntry>(columns, users, items, duplicates, team).build();
  return Builder<FullEntry>(columns, users, items, duplicates, team).build();
}

CodedIds coded_ids(const EncodedColumn& column, std::int64_t rows, const Team& team) {
  Array<Index> positions(rows);
  team.parallel_for(Cuts::every(kGrain, rows), [&](auto begin, auto end) {
    column.read(begin, std::span(positions).subspan(begin, end - begin));
  });
  Array<std::int64_t> counts(column.ids().size(), 0);
  team.for_each(positions, [&](Index position) { ++counts[position]; });
  return {column.ids(), std::move(positions), std::move(counts)};
}

}  // namespace

BuildResult build_ratings(const Columns& columns, Duplicates duplicates,
                          const Execution& execution) {
  return Team::run(execution, 4 * row_count(columns), [&](const Team& team) {
    check_columns(columns, team);
    const EncodedColumn users(columns.users, columns.user_codes, "user", team);
    const EncodedColumn items(columns.items, columns.item_codes, "item", team);
    BuildResult built = build_coded(columns, users, items, duplicates, team);
    Ratings& ratings = built.ratings;
    require(ratings.size() > 0, "there are no ratings");
    // Ids that occur only in unrated rows must go.
    if (built.unrated > 0)
      ratings = select(ratings, Array<std::uint8_t>(ratings.size(), 1), 1, team);
    return built;
  });
}

std::pair<CodedIds, CodedIds> code_rows(const Columns& columns, const Execution& execution) {
  const std::int64_t rows = row_count(columns);
  return Team::run(execution, 2 * rows, [&](const Team& team) {
    check_columns(columns, team);
    return std::pair{coded_ids({columns.users, columns.user_codes, "user", team}, rows, team),
                     coded_ids({columns.items, columns.item_codes, "item", team}, rows, team)};
  });
}

BuildResult build_share(const IdMap& users, const IdMap& items, const Columns& rows,
                        Duplicates duplicates, const Execution& execution) {
  return Team::run(execution, 4 * row_count(rows), [&](const Team& team) {
    require(length(rows.users) == 0 && length(rows.items) == 0, "a share's rows have only codes");
    check_columns(rows, team);
    BuildResult built = build_coded(rows, {users, rows.user_codes, "user", team},
                                    {items, rows.item_codes, "item", team}, duplicates, team);
    built.ratings.times = {};
    return built;
  });
}

}  // namespace rankfold
