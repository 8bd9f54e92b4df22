#include "data/distinct_ids.h"

#include <algorithm>
#include <concepts>
#include <limits>
#include <vector>

#include "data/indexed_set.h"
#include "data/numerals.h"
#include "rankfold/errors.h"
#include "support/require.h"

namespace rankfold {
namespace {

// A merge sort in short tasks, so that it is parallel and can be cancelled.
template <class Key>
void sort_in_parallel(std::vector<Key>& keys, const Team& team) {
  team.parallel_for(Cuts::every(kGrain, std::ssize(keys)), [&](auto begin, auto end) {
    std::sort(keys.begin() + begin, keys.begin() + end);
  });
  std::vector<Key> merged(keys.size());
  for (std::int64_t run = kGrain; run < std::ssize(keys); run *= 2) {
    team.parallel_for(Cuts::every(2 * run, std::ssize(keys)), [&](auto begin, auto end) {
      const auto less = [&, calls = std::int64_t{0}](const Key& a, const Key& b) mutable {
        if (++calls % kGrain == 0) team.poll();
        return a < b;
      };
      const auto middle = keys.begin() + std::min(begin + run, end);
      std::merge(keys.begin() + begin, middle, middle, keys.begin() + end, merged.begin() + begin,
                 less);
    });
    keys.swap(merged);
  }
}

// The distinct keys of a column, in no particular order.
template <class Key, class Column>
std::vector<Key> hash_distinct(const Column& ids, const Team& team) {
  constexpr std::int64_t kMostParts = 8;  // Each part repeats most keys.
  const auto size = static_cast<std::int64_t>(ids.size());
  const Cuts cuts = Cuts::every(std::max(kGrain, size / kMostParts + 1), size);
  std::vector<IndexedSet<Key>> sets(std::max<std::int64_t>(cuts.parts(), 1));
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    IndexedSet<Key> set;
    for (std::int64_t row = cuts.begin(part); row < cuts.end(part); ++row) {
      if (row % kGrain == 0) team.poll();
      set.insert(ids[row]);
    }
    sets[part] = std::move(set);
  });
  for (; sets.size() > 1; sets.pop_back()) {
    team.for_each(sets.back().keys(), [&](Key key) { sets.front().insert(key); });
  }
  return sets.front().keys();
}

struct Range {
  std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest = std::numeric_limits<std::int64_t>::min();

  void operator+=(const Range& other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

template <std::integral Integer>
IdMap collect(std::span<const Integer> ids, const char* /*name*/, const Team& team) {
  const Cuts cuts = Cuts::every(kGrain, std::ssize(ids));
  const Range range = team.parallel_sum(cuts, [&](auto begin, auto end) {
    Range part;
    for (auto row = begin; row < end; ++row) part += Range{ids[row], ids[row]};
    return part;
  });

  // A flag for each possible value beats hashing, and is used while it is smaller than the column.
  const std::uint64_t width =
      static_cast<std::uint64_t>(range.highest) - static_cast<std::uint64_t>(range.lowest);
  std::vector<std::int64_t> distinct;
  if (width < ids.size_bytes()) {
    Array<std::uint8_t> present(width + 1, 0);
    team.parallel_for(cuts, [ids, flags = present.data(), range](auto begin, auto end) {
      for (auto row = begin; row < end; ++row) raise_flag(flags[ids[row] - range.lowest]);
    });
    for (std::int64_t k = 0; k < std::ssize(present); ++k) {
      if (present[k] != 0) distinct.push_back(range.lowest + k);
    }
  } else {
    distinct = hash_distinct<std::int64_t>(ids, team);
    sort_in_parallel(distinct, team);
  }
  return IdMap(distinct, {}, false, [&] { team.poll(); });
}

template <class Texts>
IdMap collect(const Texts& ids, const char* name, const Team& team) {
  team.parallel_for(Cuts::every(kGrain, std::ssize(ids)), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      if (ids[row].size() > kMaxIdBytes) {
        throw CellError(row, name, message("an id may be at most ", kMaxIdBytes, " bytes long"));
      }
    }
  });

  std::vector<std::int64_t> integers;
  std::vector<std::string_view> texts;
  team.for_each(hash_distinct<std::string_view>(ids, team), [&](std::string_view id) {
    if (const auto integer = as_integer(id)) {
      integers.push_back(*integer);
    } else {
      texts.push_back(id);
    }
  });
  sort_in_parallel(integers, team);
  sort_in_parallel(texts, team);

  bool given_as_text = true;
  if constexpr (std::same_as<Texts, PackedText>) {
    given_as_text = !ids.numerals || !std::ranges::all_of(texts, is_numeral);
  }
  return IdMap(integers, texts, given_as_text, [&] { team.poll(); });
}

template <class Id>
std::vector<Id> kept(std::span<const Id> ids, std::span<const std::uint8_t> keep) {
  std::vector<Id> result;
  for (std::size_t k = 0; k < ids.size(); ++k) {
    if (keep[k] != 0) result.push_back(ids[k]);
  }
  return result;
}

}  // namespace

IdMap distinct_ids(const IdColumn& column, const char* name, const Team& team) {
  return std::visit([&](const auto& ids) { return collect(ids, name, team); }, column);
}

IdMap kept_ids(const IdMap& ids, std::span<const std::uint8_t> keep) {
  if (std::ranges::find(keep, 0) == keep.end()) return ids;
  return IdMap(kept(ids.integers(), keep), kept(ids.texts(), keep.subspan(ids.integers().size())),
               ids.given_as_text());
}

Array<Index> translate(const IdMap& from, const IdMap& to, const Team& team) {
  Array<Index> positions(from.size());
  const auto integers = from.integers();
  const auto texts = from.texts();
  team.parallel_for(Cuts::every(kGrain, from.size()), [&](auto begin, auto end) {
    for (auto k = begin; k < end; ++k) {
      const std::int64_t text = k - std::ssize(integers);
      positions[k] = text < 0 ? to.find(integers[k]) : to.find(texts[text]);
    }
  });
  return positions;
}

}  // namespace rankfold
