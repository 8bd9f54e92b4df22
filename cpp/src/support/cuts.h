// How work is cut into tasks: by the data alone, never by the number of threads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rankfold {

/// How many simple operations are worth handing to another thread.
inline constexpr std::int64_t kGrain = 1 << 16;

/// Consecutive ranges: part k is [begin(k), end(k)).
class Cuts {
 public:
  /// 0 .. size in ranges of `step`.
  static Cuts every(std::int64_t step, std::int64_t size);
  /// The rows of a sparse matrix in `parts` ranges with about as many entries each.
  static Cuts balanced(std::span<const std::int64_t> offsets, std::int64_t parts);
  /// The same rows in ranges of about `size` entries, where a row counts as `overhead` more than it
  /// has. A longer row is a range to itself.
  static Cuts by_size(std::span<const std::int64_t> offsets, std::int64_t overhead,
                      std::int64_t size);

  std::int64_t parts() const { return std::ssize(bounds_) - 1; }
  std::int64_t begin(std::int64_t part) const { return bounds_[part]; }
  std::int64_t end(std::int64_t part) const { return bounds_[part + 1]; }

 private:
  std::vector<std::int64_t> bounds_{0};
};

}  // namespace rankfold
