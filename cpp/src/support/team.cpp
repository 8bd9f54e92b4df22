// A call opens one parallel region, and hands its loops to the threads inside it. A region for
// each loop would end in a barrier that spins for milliseconds whenever another process holds one
// of the cores; here the caller waits only for tasks that have begun.
#include "support/team.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <stdexcept>

#include "support/require.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace rankfold {
namespace {

// Runs work(0) on the calling thread, and work(1), work(2) ... on as many others as can be had.
// Returns how many ran.
int run_on_plain_threads(int threads, const std::function<void(int member)>& work) {
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  try {
    for (int member = 1; member < threads; ++member) helpers.emplace_back(std::cref(work), member);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads do it all.
  }
  work(0);
  for (std::thread& helper : helpers) helper.join();
  return 1 + static_cast<int>(helpers.size());
}

#ifdef _OPENMP
// OpenMP ends the process if a cap on memory or on tasks denies it a thread. So before its pool
// grows, plain threads find out how many can live at once.
int threads_to_be_had(int wanted) {
  thread_local int pooled = 1;
  if (wanted <= pooled) return pooled = wanted;
  std::mutex gate;
  std::unique_lock shut(gate);
  const auto wait_for_all = [&](int member) {
    if (member == 0) return shut.unlock();
    const std::scoped_lock passing(gate);
  };
  const int extra = run_on_plain_threads(1 + wanted - pooled, wait_for_all) - 1;
  // Near the cap, half is left for the job itself.
  return pooled += pooled + extra == wanted ? extra : extra / 2;
}
#endif

void run_on_threads(int threads, const std::function<void(int member)>& work) {
#ifdef _OPENMP
  if (uses_openmp()) {
#pragma omp parallel num_threads(threads_to_be_had(threads))
    work(omp_get_thread_num());
    return;
  }
#endif
  run_on_plain_threads(threads, work);
}

/// Each thread starts on its own share of the tasks and then helps with the others'. A loop that
/// is repeated therefore finds most of its data in the same core's cache.
class Loop {
 public:
  Loop(std::int64_t count, int threads, const std::function<void(std::int64_t)>& task)
      : task_(task), shares_(std::min<std::int64_t>(count, threads)) {
    const std::int64_t shares = std::ssize(shares_);
    for (std::int64_t k = 0; k < shares; ++k) {
      shares_[k].next = count * k / shares;
      shares_[k].end = count * (k + 1) / shares;
    }
  }

  void work(int member) noexcept {
    try {
      for (std::size_t turn = 0; turn < shares_.size(); ++turn) {
        Share& share = shares_[(member + turn) % shares_.size()];
        for (std::int64_t k = share.next++; k < share.end && !failed_; k = share.next++) task_(k);
      }
    } catch (...) {
      fail();
    }
  }

  /// Call it while handling an exception. The first one is kept.
  void fail() noexcept {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }

  bool has_failed() const { return failed_; }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  const std::function<void(std::int64_t)>& task_;
  std::vector<Share> shares_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace

class Team::Helpers {
 public:
  explicit Helpers(int threads) : threads_(threads) {}

  int threads() const { return threads_; }

  /// What every thread but the caller does, until dismiss().
  void serve(int member) {
    for (std::uint64_t seen = 0; !dismissed_;) {
      if (!wait_until([&] { return loops_started_ != seen || dismissed_; })) continue;
      seen = loops_started_;
      ++working_;  // Before reading loop_, so that the caller cannot end the loop in between.
      if (Loop* loop = loop_) loop->work(member);
      if (--working_ == 0) wake_all();
    }
  }

  void run(std::int64_t count, const std::function<void(std::int64_t)>& task, const Team& team) {
    Loop loop(count, threads_, task);
    current_ = &loop;
    loop_ = &loop;
    ++loops_started_;
    wake_all();
    loop.work(0);
    loop_ = nullptr;
    while (!wait_until([&] { return working_ == 0; })) {
      try {
        if (!loop.has_failed()) team.poll();
      } catch (...) {
        loop.fail();
      }
    }
    loop.rethrow_failure();
  }

  /// For a task of the running loop.
  bool has_failed() const { return current_->has_failed(); }

  void dismiss() {
    dismissed_ = true;
    wake_all();
  }

 private:
  // A core that goes idle is slow to wake, and its thread may wake on a busy one. So this spins,
  // then offers its core to other threads, and sleeps only if the wait is long. It gives up after
  // one sleep, and returns whether the condition holds.
  template <class Condition>
  bool wait_until(const Condition& holds) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    while (!holds()) {
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited > 10ms) {
        std::unique_lock lock(mutex_);
        return changed_.wait_for(lock, 100ms, holds);
      }
      if (waited > 100us) std::this_thread::yield();
    }
    return true;
  }

  void wake_all() {
    const std::scoped_lock lock(mutex_);
    changed_.notify_all();
  }

  int threads_;
  std::atomic<Loop*> loop_ = nullptr;  // Null once it has no more tasks to start.
  const Loop* current_ = nullptr;
  std::atomic<std::uint64_t> loops_started_ = 0;
  std::atomic<int> working_ = 0;
  std::atomic<bool> dismissed_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
};

void Team::gather(const Execution& execution, std::int64_t cost,
                  const std::function<void(const Team&)>& job) {
  const int asked = execution.threads.value_or(1);
  require(asked >= 1 && asked <= kMaxThreads, "threads must be from 1 to ", kMaxThreads, ", not ",
          asked);
  const bool is_small = cost < 4 * kGrain;
  const int threads = is_small ? 1 : execution.threads ? asked : default_threads();
  if (threads == 1) return job(Team(execution, nullptr));

  Helpers helpers(threads);
  std::exception_ptr failure;
  run_on_threads(threads, [&](int member) {
    if (member > 0) return helpers.serve(member);
    try {
      job(Team(execution, &helpers));
    } catch (...) {
      failure = std::current_exception();
    }
    helpers.dismiss();
  });
  if (failure) std::rethrow_exception(failure);
}

void Team::poll() const {
  if (helpers_ == nullptr || std::this_thread::get_id() == caller_) {
    if (poll_) poll_();
  } else if (helpers_->has_failed()) {
    throw std::runtime_error("another task has failed");  // That one's exception is the one kept.
  }
}

int Team::threads() const { return helpers_ == nullptr ? 1 : helpers_->threads(); }

void Team::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) const {
  const auto polled_task = [&](std::int64_t k) {
    poll();
    task(k);
  };
  if (helpers_ != nullptr && count > 1) return helpers_->run(count, polled_task, *this);
  for (std::int64_t k = 0; k < count; ++k) polled_task(k);
}

}  // namespace rankfold
