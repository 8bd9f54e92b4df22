#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "rankfold/array.h"
#include "rankfold/ids.h"
#include "support/random.h"

namespace rankfold {

/// 64 bits that stand for a key. Integers and short strings fit whole, so that equal prints mean
/// equal keys, and looking one up reads nothing but its slot.
struct Print {
  std::uint64_t bits;
  bool is_whole;
};

inline Print print_of(std::int64_t key) { return {static_cast<std::uint64_t>(key), true}; }

inline Print print_of(std::string_view key) {
  const std::size_t size = key.size();
  if (size > 7) return {std::hash<std::string_view>{}(key) | (std::uint64_t{1} << 63), false};
  std::uint64_t bits = size << 56;
  if (size >= 4) {  // Two loads that overlap.
    std::uint32_t head = 0;
    std::uint32_t tail = 0;
    std::memcpy(&head, key.data(), 4);
    std::memcpy(&tail, key.data() + size - 4, 4);
    bits |= head | (std::uint64_t{tail} << (8 * (size - 4)));
  } else {
    for (std::size_t k = 0; k < size; ++k)
      bits |= std::uint64_t{static_cast<std::uint8_t>(key[k])} << (8 * k);
  }
  return {bits, true};
}

/// A hash set that numbers its keys in the order of insertion. Open addressing, at most half full.
template <class Key>
class IndexedSet {
 public:
  const std::vector<Key>& keys() const { return keys_; }

  Index find(Key key) const { return slots_[probe(key, print_of(key))].index; }

  /// Returns the key's number.
  Index insert(Key key) {
    const Print print = print_of(key);
    Slot& slot = slots_[probe(key, print)];
    if (slot.index != kUnknown) return slot.index;
    const auto index = static_cast<Index>(keys_.size());
    slot = {print.bits, index};
    keys_.push_back(key);
    reserve(keys_.size());
    return index;
  }

  void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    for (const Slot& slot : std::exchange(slots_, Array<Slot>(std::bit_ceil(2 * count)))) {
      if (slot.index == kUnknown) continue;
      std::size_t at = home(slot.print);
      while (slots_[at].index != kUnknown) at = after(at);
      slots_[at] = slot;
    }
  }

 private:
  struct Slot {
    std::uint64_t print = 0;
    Index index = kUnknown;
  };

  std::size_t home(std::uint64_t print) const { return mix(print) & (slots_.size() - 1); }
  std::size_t after(std::size_t at) const { return (at + 1) & (slots_.size() - 1); }

  // The slot that holds the key, or the empty one where it belongs.
  std::size_t probe(Key key, Print print) const {
    for (std::size_t at = home(print.bits);; at = after(at)) {
      const Slot& slot = slots_[at];
      if (slot.index == kUnknown) return at;
      if (slot.print == print.bits && (print.is_whole || keys_[slot.index] == key)) return at;
    }
  }

  std::vector<Key> keys_;
  Array<Slot> slots_ = Array<Slot>(16);
};

}  // namespace rankfold
