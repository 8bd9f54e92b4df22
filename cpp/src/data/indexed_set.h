#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "rankfold/array.h"
#include "rankfold/ids.h"
#include "support/random.h"

namespace rankfold {

/// A hash set that numbers its keys in the order of insertion. Open addressing, at most half full.
template <class Key>
class IndexedSet {
 public:
  const std::vector<Key>& keys() const { return keys_; }

  Index find(Key key) const { return slots_[probe(key)]; }

  void insert(Key key) {
    Index& slot = slots_[probe(key)];
    if (slot != kUnknown) return;
    slot = static_cast<Index>(keys_.size());
    keys_.push_back(key);
    if (2 * keys_.size() > slots_.size()) resize(2 * slots_.size());
  }

  void reserve(std::size_t count) {
    keys_.reserve(count);
    if (2 * count > slots_.size()) resize(std::bit_ceil(2 * count));
  }

 private:
  // The slot that holds the key, or the empty one where it belongs.
  std::size_t probe(Key key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = mix(std::hash<Key>{}(key)) & mask;
    while (slots_[slot] != kUnknown && keys_[slots_[slot]] != key) slot = (slot + 1) & mask;
    return slot;
  }

  void resize(std::size_t slots) {
    slots_.assign(slots, kUnknown);
    for (Index k = 0; k < std::ssize(keys_); ++k) slots_[probe(keys_[k])] = k;
  }

  std::vector<Key> keys_;
  Array<Index> slots_ = Array<Index>(16, kUnknown);
};

}  // namespace rankfold
