// Rows on their way from columns to CSR: their two forms, their order, and how repeats merge.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "data/sparse.h"
#include "rankfold/ratings.h"
#include "support/require.h"
#include "support/team.h"

namespace rankfold {

inline constexpr const char* kFiniteRatings = "a rating must be finite, and smaller than 3.4e38";

inline std::int64_t row_count(const IdColumn& ids, std::span<const Index> codes) {
  return codes.empty() ? length(ids) : std::ssize(codes);
}

inline std::int64_t row_count(const Columns& columns) {
  return row_count(columns.users, columns.user_codes);
}

inline void check_lengths(const Columns& columns) {
  const std::int64_t rows = row_count(columns);
  const auto check = [&](const char* name, std::int64_t size, bool optional) {
    require(size == rows || (optional && size == 0), "there are ", rows, " users but ", size, name);
  };
  check(" items", row_count(columns.items, columns.item_codes), false);
  check(" ratings", std::ssize(columns.ratings), true);
  check(" times", std::ssize(columns.times), true);
  check(" weights", std::ssize(columns.weights), true);
}

/// Half the size of a FullEntry, for the common table with no times and no weights.
struct PlainEntry {
  Index item;
  Index user;
  float rating;
  static constexpr float weight = 1;
  static constexpr double time = 0;
};

struct FullEntry {
  Index item;
  Index user;
  float rating;
  float weight;
  double time;
};

template <class Entry>
Entry read_entry(Index user, Index item, const Columns& columns, std::int64_t row) {
  const float rating = columns.ratings.empty() ? 1 : columns.ratings[row];
  if constexpr (std::is_same_v<Entry, FullEntry>) {
    return {item, user, rating, columns.weights.empty() ? 1 : columns.weights[row],
            columns.times.empty() ? 0 : columns.times[row]};
  } else {
    return {item, user, rating};
  }
}

/// The arrays of a matrix and of its times, an entry at a time.
struct EntryArrays {
  EntryArrays(SparseDraft& matrix, Array<double>& all_times)
      : items(matrix.indices.data()),
        ratings(matrix.values.data()),
        weights(matrix.weights.empty() ? nullptr : matrix.weights.data()),
        times(all_times.empty() ? nullptr : all_times.data()) {}

  template <class Entry>
  Entry read(Index user, std::int64_t k) const {
    if constexpr (std::is_same_v<Entry, FullEntry>) {
      return {items[k], user, ratings[k], weights == nullptr ? 1 : weights[k],
              times == nullptr ? 0 : times[k]};
    } else {
      return {items[k], user, ratings[k]};
    }
  }

  template <class Entry>
  void write(const Entry& entry, std::int64_t k) const {
    items[k] = entry.item;
    ratings[k] = entry.rating;
    if constexpr (std::is_same_v<Entry, FullEntry>) {
      if (weights != nullptr) weights[k] = entry.weight;
      if (times != nullptr) times[k] = entry.time;
    }
  }

  Index* items;
  float* ratings;
  float* weights;
  double* times;
};

/// User, then item, as one number.
inline constexpr auto pair_of = [](const auto& entry) {
  return (static_cast<std::uint64_t>(entry.user) << 32) | static_cast<std::uint32_t>(entry.item);
};

/// A stable radix sort by user, then item. Users lie in [first_user, first_user + 2^user_bits).
template <class Entry>
void sort_by_pair(std::span<Entry> entries, Index first_user, int user_bits, Index items,
                  const Team& team) {
  if (std::ranges::is_sorted(entries, {}, pair_of)) return;

  constexpr int kWidestDigit = 12;
  const auto item_bits = static_cast<int>(std::bit_width(static_cast<std::uint32_t>(items - 1)));
  const int passes = (user_bits + item_bits + kWidestDigit - 1) / kWidestDigit;
  const int digit_bits = (user_bits + item_bits + passes - 1) / passes;

  const auto digit = [=](const Entry& entry, int pass) {
    const auto key =
        (static_cast<std::uint64_t>(entry.user - first_user) << item_bits) | entry.item;
    return (key >> (pass * digit_bits)) & ((1 << digit_bits) - 1);
  };

  Array<Entry> spare(entries.size());
  std::span<Entry> from = entries;
  std::span<Entry> to = spare;
  std::vector<std::int64_t> cursors(std::size_t{1} << digit_bits);
  std::vector<std::int64_t> counts(cursors.size());  // For the next pass, taken during this one.
  for (const Entry& entry : from) ++counts[digit(entry, 0)];
  for (int pass = 0; pass < passes; ++pass) {
    std::exclusive_scan(counts.begin(), counts.end(), cursors.begin(), std::int64_t{0});
    std::ranges::fill(counts, 0);
    for (std::int64_t first = 0; first < std::ssize(from); first += kGrain) {
      if (first > 0) team.poll();  // One user may have most of the ratings.
      for (const Entry entry : from.subspan(first, std::min(kGrain, std::ssize(from) - first))) {
        to[cursors[digit(entry, pass)]++] = entry;
        if (pass + 1 < passes) ++counts[digit(entry, pass + 1)];
      }
    }
    std::swap(from, to);
  }
  if (from.data() != entries.data()) std::ranges::copy(from, entries.begin());
}

inline Duplicates resolve(Duplicates rule, bool are_events) {
  if (rule != Duplicates::kDefault) return rule;
  return are_events ? Duplicates::kSum : Duplicates::kLatest;
}

/// One entry for the rows of one pair, which are given in row order and may be reordered.
template <class Entry>
Entry merge_repeats(std::span<Entry> repeats, Duplicates rule, const IdMap& users,
                    const IdMap& items) {
  const auto pair = [&] {
    return message("user ", users.spell(repeats[0].user), " and item ",
                   items.spell(repeats[0].item));
  };
  if (rule == Duplicates::kError) {
    throw std::invalid_argument(
        message("duplicates: the pair of ", pair(), " is repeated in ", repeats.size(), " rows"));
  }
  Entry merged = repeats.front();
  for (const Entry& entry : repeats) {
    if (entry.time >= merged.time) merged = entry;
  }
  if (rule == Duplicates::kLatest) return merged;

  // A fixed order of addition, so that rounding does not depend on the order of the rows.
  std::ranges::sort(repeats, {}, [](const Entry& e) { return std::pair(e.rating, e.weight); });
  double sum = 0;
  double weighted_sum = 0;
  double weight = 0;
  for (const Entry& entry : repeats) {
    sum += entry.rating;
    weighted_sum += static_cast<double>(entry.weight) * entry.rating;
    weight += entry.weight;
  }
  const auto count = static_cast<double>(repeats.size());
  const double mean = weight > 0 ? weighted_sum / weight : sum / count;
  merged.rating = static_cast<float>(rule == Duplicates::kSum ? sum : mean);
  if constexpr (std::is_same_v<Entry, FullEntry>) {
    merged.weight = static_cast<float>(rule == Duplicates::kSum ? weight / count : weight);
  }
  if (!std::isfinite(merged.rating) || !std::isfinite(merged.weight)) {
    throw std::invalid_argument(message("the rows of ", pair(), " add up to more than 3.4e38"));
  }
  return merged;
}

}  // namespace rankfold
