// The one place where threads start.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "rankfold/execution.h"
#include "support/cuts.h"

namespace rankfold {

/// Calls visit(value) on each value in order, and poll(), if it is set, every so often.
template <class Values, class Visit>
void for_each_polling(const Values& values, const std::function<void()>& poll, const Visit& visit) {
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (poll && k % kGrain == 0) poll();
    visit(values[k]);
  }
}

/// The threads of one public call. Only the calling thread may start a loop.
class Team {
 public:
  /// Returns job(team). `cost` is roughly its number of simple operations: a small job gets no
  /// thread but the caller's.
  template <class Job>
  static auto run(const Execution& execution, std::int64_t cost, const Job& job) {
    std::optional<std::invoke_result_t<Job, const Team&>> result;
    gather(execution, cost, [&](const Team& team) { result = job(team); });
    return *std::move(result);
  }

  /// For sizing scratch space. No result may depend on it.
  int threads() const;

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

  /// A serial loop that can be cancelled.
  template <class Values, class Visit>
  void for_each(const Values& values, const Visit& visit) const {
    for_each_polling(values, [this] { poll(); }, visit);
  }

  /// Throws if the caller has cancelled, or another task has failed. parallel_for does this between
  /// tasks; a long task does it itself.
  void poll() const;

 private:
  class Helpers;

  Team(const Execution& execution, Helpers* helpers) : poll_(execution.poll), helpers_(helpers) {}
  static void gather(const Execution& execution, std::int64_t cost,
                     const std::function<void(const Team&)>& job);

  const std::function<void()>& poll_;
  Helpers* helpers_;  // Null if the caller works alone.
  std::thread::id caller_ = std::this_thread::get_id();
};

}  // namespace rankfold
