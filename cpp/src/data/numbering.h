#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "data/indexed_set.h"
#include "rankfold/ids.h"

namespace rankfold {

/// Numbers keys in the order in which they first come. It keeps copies of them, close together:
/// where they first occur in a long column, each look at one would miss the cache.
template <class Key>
class Numbering {
 public:
  const std::vector<Key>& keys() const { return set_.keys(); }

  /// Makes room for `more` keys, if there are so many already that growing would take long.
  void make_room(std::size_t more, const std::function<void()>& poll) {
    if (keys().size() > 8 * more) set_.reserve(keys().size() + more, poll);
  }

  /// The numbers of column[first], column[first + 1] and so on, as many as `numbers` holds.
  void number(const auto& column, std::int64_t first, std::span<Index> numbers) {
    set_.insert_rows(column, first, numbers, [&](Key key) { return copy_of(key); });
  }

 private:
  static std::int64_t copy_of(std::int64_t key) { return key; }

  std::string_view copy_of(std::string_view key) {
    if (pages_.empty() || pages_.back().size() + key.size() > pages_.back().capacity())
      pages_.emplace_back().reserve(std::max(16 * kMaxIdBytes, key.size()));
    std::vector<char>& page = pages_.back();
    page.insert(page.end(), key.begin(), key.end());
    return {page.data() + page.size() - key.size(), key.size()};
  }

  IndexedSet<Key> set_;
  std::vector<std::vector<char>> pages_;
};

}  // namespace rankfold
