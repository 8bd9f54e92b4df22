#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "support/random.h"

namespace rankfold {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

/// What these bytes, which start at a multiple of 8 in a file, add to its checksum:
///   sum mix(word k + (k + 1) kStep)  modulo 2^64,  with the last word filled up with zeros.
/// mix() is one-to-one, so a change within one word always shows; and parts can be summed apart.
inline std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t start) {
  constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;
  std::uint64_t key = start / 8 * kStep;
  std::uint64_t sum = 0;
  const auto add_word = [&](std::size_t at, std::size_t size) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], size);
    sum += mix(word + (key += kStep));
  };
  std::size_t at = 0;
  for (; at + 8 <= bytes.size(); at += 8) add_word(at, 8);
  if (at < bytes.size()) add_word(at, bytes.size() - at);
  return sum;
}

}  // namespace rankfold
