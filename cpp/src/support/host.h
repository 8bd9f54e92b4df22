// What the operating system says about this process.
#pragma once

#include <filesystem>
#include <optional>

namespace rankfold {

/// The tightest CPU quota, in cores rounded up, on the control groups that `membership` lists
/// (/proc/self/cgroup) or their ancestors, under `root` (/sys/fs/cgroup).
std::optional<int> cpu_quota(const std::filesystem::path& membership,
                             const std::filesystem::path& root);

}  // namespace rankfold
