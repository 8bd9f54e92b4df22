#include "support/team.h"

#include <atomic>
#include <exception>
#include <system_error>

#include "support/host.h"
#include "support/require.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace rankfold {
namespace {

using Work = std::function<void(int member)>;

void run_on_plain_threads(int threads, const Work& work) {
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  try {
    for (int member = 1; member < threads; ++member) helpers.emplace_back(std::cref(work), member);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do it all.
  }
  work(0);
  for (std::thread& helper : helpers) helper.join();
}

void run_on_threads([[maybe_unused]] int team_size, int needed, const Work& work) {
#ifdef _OPENMP
  if (!is_forked_child()) {  // There, libgomp would wait for the parent's threads for ever.
    // Always the whole team: libgomp ends and restarts threads when the size changes.
#pragma omp parallel num_threads(team_size)
    work(omp_get_thread_num());
    return;
  }
#endif
  run_on_plain_threads(needed, work);
}

struct alignas(64) Share {
  std::atomic<std::int64_t> next;
  std::int64_t end;
};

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

// Each thread starts on its own share of the tasks and then helps with the others'. A loop that is
// repeated therefore finds most of its data in the same core's cache.
void Team::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) const {
  const int members = count <= 1 ? 1 : static_cast<int>(std::min<std::int64_t>(threads(), count));
  std::vector<Share> shares(members);
  for (int member = 0; member < members; ++member) {
    shares[member].next = count * member / members;
    shares[member].end = count * (member + 1) / members;
  }

  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&](int member) {
    try {
      for (int turn = 0; turn < members && member < members; ++turn) {
        Share& share = shares[(member + turn) % members];
        for (std::int64_t k = share.next++; k < share.end && !failed; k = share.next++) {
          poll();
          task(k);
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  if (members == 1) {
    work(0);
  } else {
    run_on_threads(threads(), members, work);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rankfold
