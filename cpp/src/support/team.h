// The one place where threads start.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <thread>
#include <vector>

#include "rankfold/execution.h"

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

  std::int64_t parts() const { return std::ssize(bounds_) - 1; }
  std::int64_t begin(std::int64_t part) const { return bounds_[part]; }
  std::int64_t end(std::int64_t part) const { return bounds_[part + 1]; }

 private:
  std::vector<std::int64_t> bounds_{0};
};

/// The threads of one public call.
class Team {
 public:
  explicit Team(const Execution& execution);

  /// Runs task(0) .. task(count - 1) in any order. The first exception stops the loop and is
  /// rethrown here.
  void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) const;

  /// Runs task(begin, end) on every part.
  template <class Task>
  void parallel_for(const Cuts& cuts, const Task& task) const {
    parallel_for(cuts.parts(), [&](std::int64_t part) { task(cuts.begin(part), cuts.end(part)); });
  }

  /// Adds up task(begin, end) in the order of the parts, so rounding ignores the thread count.
  template <class Task>
  auto parallel_sum(const Cuts& cuts, const Task& task) const {
    using Sum = decltype(task(0, 0));
    std::vector<Sum> sums(cuts.parts());
    parallel_for(cuts.parts(),
                 [&](std::int64_t part) { sums[part] = task(cuts.begin(part), cuts.end(part)); });
    Sum total{};
    for (const Sum& sum : sums) total += sum;
    return total;
  }

  /// Lets the caller cancel. parallel_for does this between tasks; a long task does it itself.
  void poll() const {
    if (poll_ && std::this_thread::get_id() == caller_) poll_();
  }

 private:
  int threads() const;

  mutable int threads_;  // 0 until a loop needs the default, which costs system calls.
  std::function<void()> poll_;
  std::thread::id caller_ = std::this_thread::get_id();
};

}  // namespace rankfold
