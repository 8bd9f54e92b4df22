#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>
#include <vector>

#include "check.h"
#include "support/host.h"
#include "support/random.h"
#include "support/team.h"

namespace {

using namespace rankfold;

constexpr std::int64_t kLargeJob = 1 << 30;

TEST(each_task_of_each_loop_runs_once) {
  for (const int threads : {1, 2, 8}) {
    CHECK(Team::run({threads}, kLargeJob, [](const Team& team) {
      std::vector<int> runs(50);
      for (int loop = 0; loop < 5000; ++loop)
        team.parallel_for(loop % 50 + 1, [&](std::int64_t k) { ++runs[k]; });
      for (int k = 0; k < 50; ++k) runs[k] -= 100 * (50 - k);
      return std::ranges::count(runs, 0) == 50;
    }));
  }
}

TEST(an_exception_in_a_task_reaches_the_caller) {
  const auto job = [](const Team& team) {
    team.parallel_for(1000, [](std::int64_t k) { require(k != 500, "task ", k); });
    return true;
  };
  CHECK(
      testing::throws<std::invalid_argument>("task 500", [&] { Team::run({4}, kLargeJob, job); }));
}

// The caller's task ends once the helper's has begun, and the helper's never would.
TEST(a_waiting_caller_can_cancel_a_helpers_long_task) {
  std::atomic<bool> has_begun = false;
  std::atomic<bool> is_waiting = false;
  const auto job = [&, caller = std::this_thread::get_id()](const Team& team) {
    team.parallel_for(2, [&](std::int64_t /*task*/) {
      if (std::this_thread::get_id() == caller) {
        while (!has_begun) std::this_thread::yield();
        is_waiting = true;
        return;
      }
      for (has_begun = true;; std::this_thread::yield()) team.poll();
    });
    return true;
  };
  const Execution execution{2, [&] { require(!is_waiting, "cancelled"); }};
  CHECK(testing::throws<std::invalid_argument>("cancelled",
                                               [&] { Team::run(execution, kLargeJob, job); }));
}

TEST(balanced_cuts_cover_every_row) {
  const std::vector<std::int64_t> offsets{0, 1, 2, 1000, 1001, 1002};
  for (const int parts : {0, 1, 2, 3, 50}) {
    const Cuts cuts = Cuts::balanced(offsets, parts);
    CHECK(cuts.parts() == std::max(parts, 1) && cuts.begin(0) == 0 &&
          cuts.end(cuts.parts() - 1) == 5);
    for (int part = 0; part < cuts.parts(); ++part) CHECK(cuts.begin(part) <= cuts.end(part));
  }
}

TEST(a_shuffle_is_a_permutation) {
  for (const int size : {1, 2, 3, 8, 9, 1000, 4096}) {
    const Shuffle shuffle(size, Random(size));
    std::vector<bool> seen(size);
    for (int k = 0; k < size; ++k) seen.at(shuffle[k]) = true;
    CHECK(std::ranges::count(seen, true) == size);
    for (int k = 0; k < size; ++k) CHECK(shuffle.inverse(shuffle[k]) == k);
  }
}

TEST(the_bell_has_mean_zero_and_variance_one) {
  Random random(0);
  std::vector<double> draws(100'000);
  std::ranges::generate(draws, [&] { return random.bell(); });
  CHECK_NEAR(std::reduce(draws.begin(), draws.end()) / 1e5, 0, 0.01);
  CHECK_NEAR(std::inner_product(draws.begin(), draws.end(), draws.begin(), 0.0) / 1e5, 1, 0.01);
}

TEST(the_tightest_cpu_quota_is_found) {
  const std::filesystem::path root = "fake_cgroups";
  std::filesystem::remove_all(root);
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("version2", "0::/pod/app\n");
  write("pod/app/cpu.max", "max 100000\n");
  CHECK(!cpu_quota(root / "version2", root));
  write("pod/cpu.max", "250000 100000\n");
  CHECK(cpu_quota(root / "version2", root) == 3);

  write("version1", "5:memory:/pod\n4:cpu,cpuacct:/not/mounted\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  CHECK(!cpu_quota(root / "version1", root));
  write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  CHECK(cpu_quota(root / "version1", root) == 1);
}

}  // namespace
