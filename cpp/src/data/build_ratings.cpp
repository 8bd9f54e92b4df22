// From columns to CSR. One pass through memory deals the rows into buckets of consecutive users;
// each bucket is then radix-sorted, and its repeated pairs merged, within the cache.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "data/encode_ids.h"
#include "data/entries.h"
#include "data/sparse.h"
#include "rankfold/errors.h"
#include "rankfold/ratings.h"
#include "support/require.h"

namespace rankfold {
namespace {

constexpr std::int64_t kBucketRows = 1 << 13;
constexpr std::int64_t kMostBuckets = 1 << 11;

std::int64_t row_count(const IdColumn& ids, std::span<const Index> codes) {
  return codes.empty() ? length(ids) : std::ssize(codes);
}

std::int64_t row_count(const Columns& columns) {
  return row_count(columns.users, columns.user_codes);
}

void check_lengths(const Columns& columns) {
  const std::int64_t rows = row_count(columns);
  const auto check = [&](const char* name, std::int64_t size, bool optional) {
    require(size == rows || (optional && size == 0), "there are ", rows, " users but ", size, name);
  };
  check(" items", row_count(columns.items, columns.item_codes), false);
  check(" ratings", std::ssize(columns.ratings), true);
  check(" times", std::ssize(columns.times), true);
  check(" weights", std::ssize(columns.weights), true);
}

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

void check_values(const Columns& columns, const Team& team) {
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
  Builder(const Columns& columns, Duplicates duplicates, const Team& team)
      : columns_(columns),
        duplicates_(duplicates),
        team_(team),
        rows_(row_count(columns)),
        user_column_(columns.users, columns.user_codes, "user", team),
        item_column_(columns.items, columns.item_codes, "item", team) {
    const std::int64_t most = std::clamp<std::int64_t>(rows_ / kBucketRows, 1, kMostBuckets);
    while ((users_.size() - 1) >> shift_ >= most) ++shift_;
    buckets_ = ((users_.size() - 1) >> shift_) + 1;
  }

  BuildResult build() {
    deal_into_buckets();
    const std::int64_t rated = starts_.back();
    require(rated > 0, "there are no ratings");

    SparseDraft matrix{items_.size()};
    matrix.offsets.assign(users_.size() + std::size_t{1}, 0);
    team_.parallel_for(buckets_, [&](std::int64_t bucket) { tidy(bucket, matrix.offsets); });
    std::partial_sum(matrix.offsets.begin(), matrix.offsets.end(), matrix.offsets.begin());

    matrix.allocate(true, !columns_.weights.empty());
    Array<double> times(columns_.times.empty() ? 0 : matrix.size());
    team_.parallel_for(buckets_, [&](std::int64_t bucket) {
      const Entry* entry = entries_.data() + starts_[bucket];
      const std::int64_t end = matrix.offsets[first_user(bucket + 1)];
      for (auto k = matrix.offsets[first_user(bucket)]; k < end; ++k)
        write_entry(*entry++, matrix, times, k);
    });
    entries_ = Array<Entry>();
    Ratings ratings{users_,     items_, matrix.finish(), std::move(times), columns_.ratings.empty(),
                    duplicates_};

    // Ids that occur only in unrated rows must go.
    if (rated < rows_) ratings = select(ratings, Array<std::uint8_t>(ratings.size(), 1), 1, team_);
    const std::int64_t merged = rated - ratings.size();
    return {std::move(ratings), rows_ - rated, merged};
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

    entries_.resize(total);
    team_.parallel_for(cuts.parts(), [&](std::int64_t part) {
      for_each_row(cuts, part, true,
                   [all = entries_.data(), cursor = cursors[part].data(),
                    shift = shift_](const Entry& entry) {
                     Entry* place = all + cursor[entry.user >> shift]++;
                     // Too many streams for the hardware to follow.
                     __builtin_prefetch(place + 6, 1);
                     *place = entry;
                   });
    });
  }

  // Sorts a bucket, moves its distinct pairs to its front, and counts them into counts[user + 1].
  void tidy(std::int64_t bucket, Array<std::int64_t>& counts) {
    const std::span<Entry> entries(entries_.data() + starts_[bucket],
                                   entries_.data() + starts_[bucket + 1]);
    sort_by_pair(entries, static_cast<Index>(first_user(bucket)), shift_, items_.size(), team_);

    const Duplicates rule = resolve(duplicates_, columns_.ratings.empty());
    auto kept = entries.begin();
    auto row_start = kept;
    for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
      last = first + 1;
      while (last != entries.end() && pair_of(*last) == pair_of(*first)) ++last;
      const Index user = first->user;
      *kept++ =
          last - first == 1 ? *first : merge_repeats<Entry>({first, last}, rule, users_, items_);
      if (last == entries.end() || last->user != user) {
        counts[user + 1] = kept - std::exchange(row_start, kept);
      }
    }
  }

  const Columns& columns_;
  Duplicates duplicates_;
  const Team& team_;
  std::int64_t rows_;
  EncodedColumn user_column_;
  EncodedColumn item_column_;
  const IdMap& users_ = user_column_.ids();
  const IdMap& items_ = item_column_.ids();
  int shift_ = 0;  // A bucket holds 2^shift users.
  std::int64_t buckets_ = 0;
  std::vector<std::int64_t> starts_{0};
  Array<Entry> entries_;
};

}  // namespace

BuildResult build_ratings(const Columns& columns, Duplicates duplicates,
                          const Execution& execution) {
  return Team::run(execution, 4 * row_count(columns), [&](const Team& team) {
    check_lengths(columns);
    check_values(columns, team);
    if (columns.times.empty() && columns.weights.empty()) {
      return Builder<PlainEntry>(columns, duplicates, team).build();
    }
    return Builder<FullEntry>(columns, duplicates, team).build();
  });
}

}  // namespace rankfold
