#include "support/team.h"

#include <atomic>
#include <exception>
#include <system_error>

#include "support/host.h"
#include "support/require.h"

namespace rankfold {
namespace {

void run_on_plain_threads(std::int64_t threads, const std::function<void()>& work) {
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  try {
    while (std::ssize(helpers) + 1 < threads) helpers.emplace_back(std::cref(work));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do it all.
  }
  work();
  for (std::thread& helper : helpers) helper.join();
}

}  // namespace

Cuts Cuts::every(std::int64_t step, std::int64_t size) {
  Cuts cuts;
  for (std::int64_t end = 0; end < size;) {
    end = std::min(end + std::max<std::int64_t>(step, 1), size);
    cuts.bounds_.push_back(end);
  }
  return cuts;
}

Cuts Cuts::balanced(std::span<const std::int64_t> offsets, std::int64_t parts) {
  Cuts cuts;
  for (std::int64_t part = 1; part < parts; ++part) {
    const std::int64_t entries = offsets.back() / parts * part;
    cuts.bounds_.push_back(std::ranges::lower_bound(offsets, entries) - offsets.begin());
  }
  cuts.bounds_.push_back(std::ssize(offsets) - 1);
  return cuts;
}

Team::Team(const Execution& execution)
    : threads_(execution.threads.value_or(0)), poll_(execution.poll) {
  require(!execution.threads || (threads_ >= 1 && threads_ <= kMaxThreads),
          "threads must be from 1 to ", kMaxThreads, ", not ", threads_);
}

int Team::threads() const {
  if (threads_ == 0) threads_ = default_threads();
  return threads_;
}

void Team::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) const {
  std::atomic<std::int64_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::int64_t k = next++; k < count; k = next++) {
        poll();
        task(k);
      }
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };

  if (count <= 1 || threads() == 1) {
    work();
#ifdef _OPENMP
  } else if (!is_forked_child()) {  // libgomp would wait for the parent's threads for ever.
    // Always the whole team: libgomp ends and restarts threads when the size changes.
#pragma omp parallel num_threads(threads())
    work();
#endif
  } else {
    run_on_plain_threads(std::min<std::int64_t>(threads(), count), work);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rankfold
