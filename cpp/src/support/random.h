// Random numbers keyed by what they are for, so that no thread's draws depend on another's.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace rankfold {

/// SplitMix64's finaliser: each input bit affects every output bit.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix(seed + kStep)) {}

  /// An independent stream for a side, a row or an epoch.
  Random stream(std::uint64_t key) const { return Random(state_ ^ mix(key + kStep)); }

  std::uint64_t bits() { return mix(state_ += kStep); }

  /// From 0 to count - 1.
  std::int32_t below(std::int32_t count) {
    return static_cast<std::int32_t>((bits() >> 32) * static_cast<std::uint32_t>(count) >> 32);
  }

  /// On [0, 1).
  float uniform() { return static_cast<float>(static_cast<std::int32_t>(bits() >> 40)) * 0x1p-24F; }

  /// Close to a standard normal, and enough for a start: the sum of four uniform draws.
  float bell() {
    const std::uint64_t draws = bits();
    const std::uint64_t pairs = (draws & kEvenHalves) + ((draws >> 16) & kEvenHalves);
    const auto sum = static_cast<std::int32_t>((pairs & 0xffffffff) + (pairs >> 32));
    return static_cast<float>(sum - 2 * 0xffff) * (1.7320508F / 0x10000);
  }

  /// By Marsaglia's polar method. Many at once come from kernels::Table::fill_normals.
  float normal() {
    for (;;) {
      const float x = 2 * uniform() - 1;
      const float y = 2 * uniform() - 1;
      const float square = x * x + y * y;
      if (square > 0 && square < 1) return x * std::sqrt(-2 * std::log(square) / square);
    }
  }

  /// For a shape of at least 1, by Marsaglia and Tsang's method. The mean is shape / rate.
  double gamma(double shape, double rate) {
    const double mode = shape - 1.0 / 3;
    for (;;) {
      const double x = normal();
      const double root = 1 + x / std::sqrt(9 * mode);
      if (root <= 0) continue;
      const double cube = root * root * root;
      const double u = uniform();
      if (u < 1 - 0.0331 * x * x * x * x ||
          std::log(u) < x * x / 2 + mode * (1 - cube + std::log(cube)))
        return mode * cube / rate;
    }
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;
  static constexpr std::uint64_t kEvenHalves = 0x0000ffff0000ffff;
  std::uint64_t state_;
};

/// A random order of 0 .. size - 1 that needs no memory: a Feistel network on the next power of
/// two, applied again until it lands in range.
class Shuffle {
 public:
  Shuffle(std::int64_t size, Random random)
      : size_(size), bits_(static_cast<int>(std::bit_width(size_ | 2))), key_(random.bits()) {}

  std::int64_t operator[](std::int64_t position) const { return walk(position, {0, 1, 2, 3}); }
  std::int64_t inverse(std::int64_t position) const { return walk(position, {3, 2, 1, 0}); }

 private:
  std::int64_t walk(std::int64_t position, std::array<std::uint64_t, 4> rounds) const {
    const int low_bits = bits_ / 2;
    const std::uint64_t low_mask = (std::uint64_t{1} << low_bits) - 1;
    const std::uint64_t high_mask = (std::uint64_t{1} << (bits_ - low_bits)) - 1;
    auto x = static_cast<std::uint64_t>(position);
    do {
      std::uint64_t low = x & low_mask;
      std::uint64_t high = x >> low_bits;
      for (const std::uint64_t round : rounds) {
        if (round % 2 == 0) {
          high ^= mix(key_ + (low << 2) + round) & high_mask;
        } else {
          low ^= mix(key_ + (high << 2) + round) & low_mask;
        }
      }
      x = (high << low_bits) | low;
    } while (x >= size_);
    return static_cast<std::int64_t>(x);
  }

  std::uint64_t size_;
  int bits_;
  std::uint64_t key_;
};

}  // namespace rankfold
