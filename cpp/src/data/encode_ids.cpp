#include "data/encode_ids.h"

#include <algorithm>
#include <concepts>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include "data/numbering.h"
#include "data/numerals.h"
#include "data/sparse.h"
#include "rankfold/cluster.h"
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

template <class Key>
void sort_distinct(std::vector<Key>& keys, const Team& team) {
  sort_in_parallel(keys, team);
  std::size_t kept = 0;
  team.for_each(keys, [&](Key key) {
    if (kept == 0 || keys[kept - 1] != key) keys[kept++] = key;
  });
  keys.resize(kept);
}

struct Bounds {
  std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest = std::numeric_limits<std::int64_t>::min();

  void operator+=(const Bounds& other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

template <class Texts>
void check_lengths(const Texts& ids, const char* name, const Team& team) {
  team.parallel_for(Cuts::every(kGrain, std::ssize(ids)), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      if (ids[row].size() > kMaxIdBytes) {
        throw CellError(row, name, message("an id may be at most ", kMaxIdBytes, " bytes long"));
      }
    }
  });
}

Array<std::uint8_t> codes_in_use(std::span<const Index> codes, std::int64_t size, const char* name,
                                 const Team& team) {
  Array<std::uint8_t> flags(size, 0);
  team.parallel_for(Cuts::every(kGrain, std::ssize(codes)), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      if (codes[row] < 0 || codes[row] >= size) throw CellError(row, name, "no id has this code");
      raise_flag(flags[codes[row]]);
    }
  });
  return flags;
}

/// Ids, with repeats and in any order, on their way into an IdMap.
struct Unsorted {
  std::vector<std::int64_t> integers;
  std::vector<std::string_view> texts;

  void add(std::int64_t id) { integers.push_back(id); }
  void add(std::string_view id) {
    if (const auto integer = as_integer(id)) return add(*integer);
    texts.push_back(id);
  }

  IdMap to_map(const IdColumn& source, const Team& team) {
    sort_distinct(integers, team);
    sort_distinct(texts, team);
    const auto* packed = std::get_if<PackedText>(&source);
    const bool given_as_text = packed != nullptr
                                   ? !packed->numerals || !std::ranges::all_of(texts, is_numeral)
                                   : std::holds_alternative<std::span<const std::string>>(source);
    return {integers, texts, given_as_text, [&] { team.poll(); }};
  }
};

template <class Id>
std::vector<Id> kept(std::span<const Id> ids, std::span<const std::uint8_t> keep) {
  std::vector<Id> result;
  for (std::size_t k = 0; k < ids.size(); ++k) {
    if (keep[k] != 0) result.push_back(ids[k]);
  }
  return result;
}

template <class Id>
std::vector<Id> joined(std::span<const Id> first, std::span<const Id> second) {
  std::vector<Id> result;
  result.reserve(first.size() + second.size());
  std::ranges::set_union(first, second, std::back_inserter(result));
  return result;
}

}  // namespace

void EncodedColumn::encode(const char* name, const Team& team) {
  const auto by_type = [&](const auto& ids) {
    if constexpr (std::integral<std::decay_t<decltype(ids[0])>>) {
      if (!encode_by_flags(ids, team)) encode_by_hashing<std::int64_t>(ids, team);
    } else {
      check_lengths(ids, name, team);
      encode_by_hashing<std::string_view>(ids, team);
    }
  };
  std::visit(by_type, column_);
}

EncodedColumn::EncodedColumn(const IdColumn& column, std::span<const Index> codes, const char* name,
                             const Team& team)
    : column_(column), codes_(codes) {
  try {
    encode(name, team);
  } catch (const CellError& error) {
    const auto first = std::ranges::find(codes, error.row);
    if (first == codes.end()) throw;
    throw CellError(first - codes.begin(), error.column, error.problem);
  }
  if (codes.empty()) return;

  const std::int64_t size = length(column);
  const Array<std::uint8_t> is_coded = codes_in_use(codes, size, name, team);
  positions_.resize(size);
  const auto look_up = [&](auto begin, auto end) {
    ids_.find(column, begin, std::span(positions_).subspan(begin, end - begin));
  };
  team.parallel_for(Cuts::every(kGrain, size), look_up);
  Array<std::uint8_t> occurs(ids_.size(), 0);
  for (std::int64_t k = 0; k < size; ++k) occurs[positions_[k]] |= is_coded[k];
  if (std::ranges::count(occurs, 0) == 0) return;
  ids_ = kept_ids(ids_, occurs, team);
  team.parallel_for(Cuts::every(kGrain, size), look_up);
}

EncodedColumn::EncodedColumn(IdMap ids, std::span<const Index> codes, const char* name,
                             const Team& team)
    : codes_(codes), ids_(std::move(ids)), positions_(every_position(ids_.size())) {
  codes_in_use(codes, ids_.size(), name, team);  // Only to check them.
}

void EncodedColumn::read(std::int64_t first, std::span<Index> positions) const {
  if (!codes_.empty()) {
    for (std::size_t k = 0; k < positions.size(); ++k) positions[k] = positions_[codes_[first + k]];
    return;
  }
  if (positions_.empty()) return ids_.find(column_, first, positions);
  std::copy_n(positions_.begin() + first, positions.size(), positions.begin());
}

// A flag for each possible value beats hashing. Declines if the flags would outweigh the column.
template <class Integer>
bool EncodedColumn::encode_by_flags(std::span<const Integer> ids, const Team& team) {
  const Cuts cuts = Cuts::every(kGrain, std::ssize(ids));
  const Bounds range = team.parallel_sum(cuts, [&](auto begin, auto end) {
    Bounds part;
    for (auto row = begin; row < end; ++row) part += Bounds{ids[row], ids[row]};
    return part;
  });
  const std::uint64_t width =
      static_cast<std::uint64_t>(range.highest) - static_cast<std::uint64_t>(range.lowest);
  if (width >= ids.size_bytes()) return false;

  Array<std::uint8_t> present(width + 1, 0);
  team.parallel_for(cuts, [ids, flags = present.data(), range](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) raise_flag(flags[ids[row] - range.lowest]);
  });
  std::vector<std::int64_t> distinct;
  for (std::int64_t k = 0; k < std::ssize(present); ++k) {
    if (present[k] != 0) distinct.push_back(range.lowest + k);
  }
  ids_ = IdMap(distinct, {}, false, [&] { team.poll(); });
  return true;
}

// Each part numbers its own keys, so that a row is hashed once; the numbers then become positions.
template <class Key, class Column>
void EncodedColumn::encode_by_hashing(const Column& ids, const Team& team) {
  const auto rows = static_cast<std::int64_t>(ids.size());
  // Every part repeats most keys, so there are no more than needed. The result is the same.
  const Cuts cuts = Cuts::every(std::max(kGrain, rows / team.threads() + 1), rows);
  std::vector<Numbering<Key>> parts(cuts.parts());
  positions_.resize(rows);
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    for (std::int64_t row = cuts.begin(part), end = cuts.end(part); row < end; row += kGrain) {
      team.poll();
      parts[part].make_room(kGrain, [&] { team.poll(); });
      parts[part].number(ids, row, std::span(positions_).subspan(row, std::min(kGrain, end - row)));
    }
  });

  Unsorted all;
  for (const auto& part : parts) team.for_each(part.keys(), [&](Key key) { all.add(key); });
  ids_ = all.to_map(column_, team);

  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    std::vector<Index> position_of;
    team.for_each(parts[part].keys(), [&](Key key) { position_of.push_back(ids_.find(key)); });
    for (auto row = cuts.begin(part); row < cuts.end(part); ++row)
      positions_[row] = position_of[positions_[row]];
  });
}

struct TextCoder::State : Numbering<std::string_view> {};

TextCoder::TextCoder() : state_(std::make_unique<State>()) {}
TextCoder::~TextCoder() = default;

void TextCoder::code(const PackedText& batch, std::span<Index> codes) {
  require(batch.size() == codes.size(), "there are ", batch.size(), " texts but room for ",
          codes.size(), " codes");
  require(std::ssize(texts()) + std::ssize(batch) <= kMaxIds, "there are too many distinct ids");
  state_->number(batch, 0, codes);
}

std::span<const std::string_view> TextCoder::texts() const { return state_->keys(); }

IdMap kept_ids(const IdMap& ids, std::span<const std::uint8_t> keep, const Team& team) {
  if (std::ranges::find(keep, 0) == keep.end()) return ids;
  return IdMap(kept(ids.integers(), keep), kept(ids.texts(), keep.subspan(ids.integers().size())),
               ids.given_as_text(), [&] { team.poll(); });
}

IdMap joined_ids(const IdMap& old, const IdMap& fresh, const Team& team) {
  if (std::ranges::count(translate(fresh, old, team), kUnknown) == 0) return old;
  return {joined(old.integers(), fresh.integers()), joined(old.texts(), fresh.texts()),
          old.given_as_text() || !std::ranges::all_of(fresh.texts(), is_numeral),
          [&] { team.poll(); }};
}

IdMap join(const IdMap& first, const IdMap& second, const Execution& execution) {
  if (first.size() == 0 || second.size() == 0) return first.size() == 0 ? second : first;
  return Team::run(execution, 8 * std::int64_t{second.size()}, [&](const Team& team) {
    return second.given_as_text() ? joined_ids(second, first, team)
                                  : joined_ids(first, second, team);
  });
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
