// How work is cut into tasks: by the data alone, never by the number of threads.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace rankfold {

/// How many simple operations are worth handing to another thread.
inline constexpr std::int64_t kGrain = 1 << 16;

struct Range {
  std::int64_t begin;
  std::int64_t end;
};

/// Consecutive ranges: part k is [begin(k), end(k)).
class Cuts {
 public:
  Cuts() = default;
  explicit Cuts(std::vector<std::int64_t> bounds) : bounds_(std::move(bounds)) {}

  /// 0 .. size in `parts` ranges of about one length.
  static Cuts even(std::int64_t parts, std::int64_t size);
  /// 0 .. size in ranges of `step`.
  static Cuts every(std::int64_t step, std::int64_t size);
  /// The rows of a sparse matrix in `parts` ranges with about as many entries each.
  static Cuts balanced(std::span<const std::int64_t> offsets, std::int64_t parts);
  /// The same rows in ranges of about `size` entries, where a row counts as `overhead` more than it
  /// has. A longer row is a range to itself.
  static Cuts by_size(std::span<const std::int64_t> offsets, std::int64_t overhead,
                      std::int64_t size);

  /// What lies within `range` of each part, where that is anything.
  Cuts within(Range range) const;

  Range operator[](std::int64_t part) const { return {begin(part), end(part)}; }
  std::int64_t parts() const { return std::ssize(bounds_) - 1; }
  std::int64_t begin(std::int64_t part) const { return bounds_[part]; }
  std::int64_t end(std::int64_t part) const { return bounds_[part + 1]; }

 private:
  std::vector<std::int64_t> bounds_{0};
};

}  // namespace rankfold
