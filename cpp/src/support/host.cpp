#include "support/host.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

#include "rankfold/execution.h"

#ifdef __linux__
#include <sched.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace rankfold {
namespace {

#ifdef _OPENMP
// Linux marks a child that has not called exec(), which reveals a fork from before this library
// was loaded: PF_FORKNOEXEC, in the seventh field after the command's name.
bool forked_before_loading() {
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status);
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < 6; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & 0x40) != 0;
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it must be set up before any fork.
std::atomic<bool> forked = [] {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return forked_before_loading();
}();
#endif

int allowed_cores() {
#ifdef _OPENMP
  // OMP_PROC_BIND has narrowed this thread's mask to one core, and OpenMP knows what it was.
  if (uses_openmp() && omp_get_proc_bind() != omp_proc_bind_false) return omp_get_num_procs();
#endif
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

// In cores; not positive where there is no quota. Version 2 of control groups keeps both numbers
// in one file, version 1 in two.
double quota_of(const std::filesystem::path& group) {
  double quota = 0;
  double period = 1;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota / period;
}

}  // namespace

bool uses_openmp() {
#ifdef _OPENMP
  return !forked;  // In a child, libgomp would wait for the parent's threads for ever.
#else
  return false;
#endif
}

std::optional<int> cpu_quota(const std::filesystem::path& membership,
                             const std::filesystem::path& root) {
  std::optional<int> tightest;
  std::ifstream lines(membership);
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    std::filesystem::path group = root / controllers;
    for (const auto& level : std::filesystem::path("." + path)) {
      group /= level;
      const auto cores = static_cast<int>(std::ceil(quota_of(group)));
      if (cores > 0) tightest = std::min(cores, tightest.value_or(cores));
    }
  }
  return tightest;
}

int default_threads() {
  static const int quota = cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(kMaxThreads);
  long threads = std::min(allowed_cores(), quota);
  if (const char* setting = std::getenv("OMP_NUM_THREADS")) {
    const long asked = std::strtol(setting, nullptr, 10);
    if (asked > 0) threads = std::min(threads, asked);
  }
  return static_cast<int>(std::clamp<long>(threads, 1, kMaxThreads));
}

}  // namespace rankfold
