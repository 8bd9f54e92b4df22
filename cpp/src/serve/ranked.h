#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "data/sparse.h"

namespace rankfold {

/// A score and a position, packed so that one integer comparison orders them. Less is better: the
/// higher score, then the lower position.
class Ranked {
 public:
  Ranked() = default;
  // Adding 0 turns -0 into 0.
  Ranked(float score, Index position)
      : key_(std::uint64_t{flip(std::bit_cast<std::uint32_t>(score + 0.0F))} << 32 |
             static_cast<std::uint32_t>(position)) {}

  float score() const { return std::bit_cast<float>(flip(static_cast<std::uint32_t>(key_ >> 32))); }
  Index position() const { return static_cast<Index>(key_); }

  bool operator<(Ranked other) const { return key_ < other.key_; }

 private:
  // Negative floats already rise as integers while they fall; the others are reversed.
  static std::uint32_t flip(std::uint32_t bits) { return bits ^ (((bits >> 31) - 1) >> 1); }

  std::uint64_t key_;
};

inline bool is_better(Listed a, Listed b) {
  return Ranked(a.score, a.item) < Ranked(b.score, b.item);
}

/// Leaves them in no order. The best of ever longer starts sift the rest, without a branch.
inline void keep_best(std::vector<Listed>& list, std::int64_t count) {
  const std::int64_t size = std::ssize(list);
  if (size <= count) return;
  for (std::int64_t seen = std::min(3 * count + 1, size), kept = seen;;) {
    std::nth_element(list.begin(), list.begin() + count, list.begin() + kept,
                     [](Listed a, Listed b) { return is_better(a, b); });
    if (seen == size) break;
    const float bar = list[count].score;
    kept = count + 1;
    for (const std::int64_t end = std::min(3 * seen, size); seen < end; ++seen) {
      list[kept] = list[seen];
      kept += list[seen].score >= bar;
    }
  }
  list.resize(count);
}

}  // namespace rankfold
