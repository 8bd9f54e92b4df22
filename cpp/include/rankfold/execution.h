// How a call runs. Nothing here changes its result.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace rankfold {

inline constexpr int kMaxThreads = 1024;

struct Execution {
  /// Unset: default_threads(). Small jobs run on one thread regardless.
  std::optional<int> threads{};
  /// Called often, on the calling thread only. Throw from it to cancel the call.
  std::function<void()> poll{};
};

/// The least of the affinity mask, the container's CPU quota and OMP_NUM_THREADS.
int default_threads();

/// False in a build without OpenMP, and in a forked child. Plain threads then do the same work.
bool uses_openmp();

/// The instruction sets that this build can use on this processor, best first.
std::vector<std::string_view> instruction_sets();

/// The one in use: the best, unless the environment variable RANKFOLD_ISA names another.
std::string_view instruction_set();

}  // namespace rankfold
