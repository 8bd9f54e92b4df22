#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "rankfold/array.h"
#include "rankfold/ids.h"
#include "support/random.h"
#include "support/team.h"

namespace rankfold {

/// 64 bits that stand for a key. Integers and short strings fit whole, so that equal prints mean
/// equal keys, and looking one up reads nothing but its slot.
struct Print {
  std::uint64_t bits;
  bool is_whole;
};

inline Print print_of(std::int64_t key) { return {static_cast<std::uint64_t>(key), true}; }

/// Calls visit(offset) for 8-byte words that cover `size` bytes. The last may overlap.
inline void for_each_word(std::size_t size, const auto& visit) {
  for (std::size_t at = 0; at + 8 < size; at += 8) visit(at);
  visit(size - 8);
}

inline std::uint64_t word_at(std::string_view text, std::size_t at) {
  std::uint64_t word = 0;
  std::memcpy(&word, text.data() + at, 8);
  return word;
}

inline Print print_of(std::string_view key) {
  const std::size_t size = key.size();
  if (size > 7) {
    std::uint64_t hash = size;
    for_each_word(size, [&](std::size_t at) {
      hash = (hash ^ word_at(key, at)) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    });
    return {hash | (std::uint64_t{1} << 63), false};
  }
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

template <class Key>
Print print_at(const auto& column, std::size_t row) {
  return print_of(Key(column[row]));
}

/// Short strings of mixed lengths would mislead a branch each. Here the bytes that follow one may
/// be read too, and masked.
template <class Key>
Print print_at(const PackedText& column, std::size_t row) {
  const std::string_view key = column[row];
  if (key.size() > 7 || column.offsets[row] + 8 > column.offsets.back()) return print_of(key);
  const std::uint64_t mask = (std::uint64_t{1} << (8 * key.size())) - 1;
  return {(word_at(key, 0) & mask) | (key.size() << 56), true};
}

inline bool are_equal(std::int64_t a, std::int64_t b) { return a == b; }

/// For keys that are not whole in their prints. Ids are too short to repay a call of memcmp.
inline bool are_equal(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  std::uint64_t difference = 0;
  for_each_word(a.size(), [&](std::size_t at) { difference |= word_at(a, at) ^ word_at(b, at); });
  return difference == 0;
}

/// A hash set that numbers its keys in the order of insertion. Open addressing, at most half full.
template <class Key>
class IndexedSet {
 public:
  const std::vector<Key>& keys() const { return keys_; }

  Index find(Key key) const { return slots_[probe(key, print_of(key))].index; }

  /// Returns the key's number.
  Index insert(Key key) { return insert(key, print_of(key), std::identity()); }

  /// The numbers of column[first] and the following rows, as many as `numbers` holds.
  void find_rows(const auto& column, std::int64_t first, std::span<Index> numbers) const {
    number_rows(column, first, numbers, [](Key /*key*/, Print /*print*/) { return kUnknown; });
  }

  /// The same, but it inserts keep(key) for each new key.
  void insert_rows(const auto& column, std::int64_t first, std::span<Index> numbers,
                   const auto& keep) {
    number_rows(column, first, numbers,
                [&](Key key, Print print) { return insert(key, print, keep); });
  }

  /// `poll` is as in Execution. If it throws, the set is of no more use.
  void reserve(std::size_t count, const std::function<void()>& poll = {}) {
    if (2 * count <= slots_.size()) return;
    const std::size_t size = std::bit_ceil(2 * count);
    const Array<Slot> old = std::exchange(slots_, {});
    slots_.reserve(size);
    while (slots_.size() < size) {
      if (poll) poll();
      slots_.resize(std::min<std::size_t>(slots_.size() + kGrain, size));
    }
    for_each_polling(old, poll, [&](const Slot& slot) {
      if (slot.index == kUnknown) return;
      std::size_t at = home(slot.print);
      while (slots_[at].index != kUnknown) at = after(at);
      slots_[at] = slot;
    });
  }

 private:
  struct Slot {
    std::uint64_t print = 0;
    Index index = kUnknown;
  };

  // A batch's slots, and then its keys, are fetched together.
  void number_rows(const auto& column, std::int64_t first, std::span<Index> numbers,
                   const auto& number_new) const {
    constexpr std::size_t kBatch = 128;
    std::array<Print, kBatch> prints{};
    for (std::size_t done = 0; done < numbers.size(); done += kBatch) {
      const std::size_t count = std::min(kBatch, numbers.size() - done);
      for (std::size_t k = 0; k < count; ++k) {
        prints[k] = print_at<Key>(column, first + done + k);
        __builtin_prefetch(&slots_[home(prints[k].bits)]);
      }
      for (std::size_t k = 0; k < count; ++k) {
        if (const char* text = likely_text(prints[k])) __builtin_prefetch(text);
      }
      for (std::size_t k = 0; k < count; ++k) {
        const Key key = column[first + done + k];
        const Index known = slots_[probe(key, prints[k])].index;
        numbers[done + k] = known != kUnknown ? known : number_new(key, prints[k]);
      }
    }
  }

  Index insert(Key key, Print print, const auto& keep) {
    Slot& slot = slots_[probe(key, print)];
    if (slot.index != kUnknown) return slot.index;
    const auto index = static_cast<Index>(keys_.size());
    slot = {print.bits, index};
    keys_.push_back(keep(key));
    if (2 * keys_.size() > slots_.size()) reserve(keys_.size());
    return index;
  }

  // The text that a print will most likely have to be compared with, if any.
  const char* likely_text(Print print) const {
    if constexpr (std::is_same_v<Key, std::string_view>) {
      const Index index = print.is_whole ? kUnknown : slots_[home(print.bits)].index;
      if (index != kUnknown) return keys_[index].data();
    }
    return nullptr;
  }

  std::size_t home(std::uint64_t print) const { return mix(print) & (slots_.size() - 1); }
  std::size_t after(std::size_t at) const { return (at + 1) & (slots_.size() - 1); }

  // The slot that holds the key, or the empty one where it belongs.
  std::size_t probe(Key key, Print print) const {
    for (std::size_t at = home(print.bits);; at = after(at)) {
      const Slot& slot = slots_[at];
      if (slot.index == kUnknown) return at;
      if (slot.print == print.bits && (print.is_whole || are_equal(keys_[slot.index], key)))
        return at;
    }
  }

  std::vector<Key> keys_;
  Array<Slot> slots_ = Array<Slot>(16);
};

}  // namespace rankfold
