#include "rankfold/split.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "data/encode_ids.h"
#include "data/sparse.h"
#include "support/random.h"
#include "support/require.h"

namespace rankfold {
namespace {

using Labels = Array<std::uint8_t>;  // 1 for a test rating.

Split divide(const Ratings& ratings, const Labels& is_test, const Team& team) {
  Split split{select(ratings, is_test, 0, team), select(ratings, is_test, 1, team)};
  require(split.train.size() > 0 && split.test.size() > 0, "this split of ", ratings.size(),
          " ratings leaves none for ", split.test.size() == 0 ? "test" : "training");
  return split;
}

template <class IsTest>
Split divide_by(const Ratings& ratings, const IsTest& is_test, const Execution& execution) {
  return Team::run(execution, 4 * ratings.size(), [&](const Team& team) {
    Labels labels(ratings.size());
    team.parallel_for(Cuts::every(kGrain, ratings.size()), [&](auto begin, auto end) {
      for (auto k = begin; k < end; ++k) labels[k] = is_test(k);
    });
    return divide(ratings, labels, team);
  });
}

// Tests on places [first, last) of a random order.
Split divide_shuffled(const Ratings& ratings, std::int64_t first, std::int64_t last,
                      std::uint64_t seed, const Execution& execution) {
  const Shuffle shuffle(ratings.size(), Random(seed));
  return Team::run(execution, 4 * ratings.size(), [&](const Team& team) {
    Labels is_test(ratings.size(), 0);
    team.parallel_for(Cuts::every(kGrain / 8, last - first), [&](auto begin, auto end) {
      for (auto k = begin; k < end; ++k) is_test[shuffle.inverse(first + k)] = 1;
    });
    return divide(ratings, is_test, team);
  });
}

// A share is rounded to the nearest count, but not down to none.
std::int64_t test_count(TestSize test, std::int64_t total) {
  if (const auto* count = std::get_if<std::int64_t>(&test)) {
    require(*count >= 1, "test must be a share between 0 and 1 or a count from 1, not ", *count);
    return std::min(*count, total);
  }
  const double share = std::get<double>(test);
  require(share > 0 && share < 1, "test must be a share between 0 and 1 or a count from 1, not ",
          share);
  return std::max<std::int64_t>(std::llround(share * static_cast<double>(total)), 1);
}

Labels random_ids(const IdMap& ids, TestSize test, std::uint64_t seed) {
  const Shuffle shuffle(ids.size(), Random(seed));
  Labels is_test(ids.size(), 0);
  for (auto k = test_count(test, ids.size()) - 1; k >= 0; --k) is_test[shuffle[k]] = 1;
  return is_test;
}

void require_times(const Ratings& ratings) {
  require(!ratings.times.empty(), "this split needs a time column, and the ratings have none");
}

struct NthTime {
  double time;
  std::int64_t earlier;  // How many are less.
  std::int64_t through;  // How many are not greater.
};

// A sample brackets it, so that only the few times in between need selecting.
NthTime nth_time(std::span<const double> times, std::int64_t n, const Team& team) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  const std::int64_t size = std::ssize(times);
  std::vector<double> sample(std::min<std::int64_t>(size / 64, 1 << 13));
  for (std::uint64_t k = 0; double& time : sample) time = times[mix(++k) % size];
  std::ranges::sort(sample);
  const std::int64_t middle = n * std::ssize(sample) / size;
  const Cuts cuts = Cuts::every(kGrain, size);
  for (std::int64_t margin = 128;; margin *= 4) {
    const double low = middle >= margin ? sample[middle - margin] : -kEndless;
    const double high = middle + margin < std::ssize(sample) ? sample[middle + margin] : kEndless;
    std::vector<std::vector<double>> parts(cuts.parts());
    const std::int64_t below = team.parallel_sum(cuts, [&](auto begin, auto end) {
      std::int64_t count = 0;
      for (const double time : times.subspan(begin, end - begin)) {
        count += time < low;
        if (std::clamp(time, low, high) == time) parts[begin / kGrain].push_back(time);
      }
      return count;
    });
    std::vector<double> inside;
    for (const auto& part : parts) inside.insert(inside.end(), part.begin(), part.end());
    if (n < below || n >= below + std::ssize(inside)) continue;
    std::ranges::nth_element(inside, inside.begin() + (n - below));
    const double nth = inside[n - below];
    const auto earlier =
        below + std::ranges::count_if(inside, [&](double time) { return time < nth; });
    return {nth, earlier, earlier + std::ranges::count(inside, nth)};
  }
}

}  // namespace

Split split_random(const Ratings& ratings, TestSize test, std::uint64_t seed,
                   const Execution& execution) {
  return divide_shuffled(ratings, 0, test_count(test, ratings.size()), seed, execution);
}

Split split_fold(const Ratings& ratings, std::int64_t fold, std::int64_t folds, std::uint64_t seed,
                 const Execution& execution) {
  const std::int64_t size = ratings.size();
  require(folds >= 2 && folds <= size, "folds must be from 2 to the number of ratings, ", size,
          ", not ", folds);
  require(fold >= 0 && fold < folds, "fold must be from 0 to ", folds - 1, ", not ", fold);
  const auto start = [&](std::int64_t k) { return size / folds * k + std::min(k, size % folds); };
  return divide_shuffled(ratings, start(fold), start(fold + 1), seed, execution);
}

Split split_by_user(const Ratings& ratings, TestSize test, std::uint64_t seed,
                    const Execution& execution) {
  const Labels users = random_ids(ratings.users, test, seed);
  Labels is_test;
  is_test.reserve(ratings.size());
  for (Index user = 0; user < ratings.users.size(); ++user)
    is_test.insert(is_test.end(), ratings.by_user.length(user), users[user]);
  return Team::run(execution, 4 * ratings.size(),
                   [&](const Team& team) { return divide(ratings, is_test, team); });
}

Split split_by_item(const Ratings& ratings, TestSize test, std::uint64_t seed,
                    const Execution& execution) {
  const Labels items = random_ids(ratings.items, test, seed);
  return divide_by(
      ratings, [&](std::int64_t k) { return items[ratings.by_user.indices[k]]; }, execution);
}

Split split_by_time(const Ratings& ratings, TestSize test, const Execution& execution) {
  require_times(ratings);
  const std::int64_t before = ratings.size() - test_count(test, ratings.size());
  require(before > 0, "this split of ", ratings.size(), " ratings leaves none for training");
  const auto [cut, earlier, through] =
      Team::run(execution, 4 * ratings.size(),
                [&](const Team& team) { return nth_time(ratings.times, before, team); });

  // The ratings at the cut go to the side that leaves the sizes nearer to those asked for.
  const bool train_on_cut =
      earlier == 0 || (through < ratings.size() && through - before < before - earlier);
  const auto is_test = [&, cut = cut](std::int64_t k) {
    return train_on_cut ? ratings.times[k] > cut : ratings.times[k] >= cut;
  };
  return divide_by(ratings, is_test, execution);
}

Split split_latest(const Ratings& ratings, TestSize test, const Execution& execution) {
  require_times(ratings);
  return Team::run(execution, 4 * ratings.size(), [&](const Team& team) {
    const auto& offsets = ratings.by_user.offsets;
    Labels is_test(ratings.size(), 0);
    team.parallel_for(row_cuts(ratings.by_user), [&](auto begin, auto end) {
      std::vector<std::tuple<double, std::uint64_t, std::int64_t>> history;
      for (auto user = begin; user < end; ++user) {
        history.clear();
        for (auto k = offsets[user]; k < offsets[user + 1]; ++k) {
          history.emplace_back(ratings.times[k], mix(k), k);
        }
        const std::int64_t count = std::ssize(history);
        const auto latest = history.end() - std::min(test_count(test, count), count - 1);
        std::ranges::nth_element(history, latest);
        std::for_each(latest, history.end(), [&](const auto& e) { is_test[std::get<2>(e)] = 1; });
      }
    });
    return divide(ratings, is_test, team);
  });
}

std::int64_t count_leaked(const Ratings& train, const Ratings& test, const Execution& execution) {
  return Team::run(execution, 8 * test.size(), [&](const Team& team) {
    const Array<Index> user_of = translate(test.users, train.users, team);
    const Array<Index> item_of = translate(test.items, train.items, team);
    const SparseMatrix& seen = train.by_user;
    return team.parallel_sum(row_cuts(test.by_user, 8), [&](auto begin, auto end) {
      std::int64_t leaked = 0;
      for (auto row = begin; row < end; ++row) {
        if (user_of[row] == kUnknown) continue;
        // Both sets sort their ids alike, so one walk along the two rows finds every match.
        const Index* next = seen.indices.data() + seen.offsets[user_of[row]];
        const Index* const last = next + seen.length(user_of[row]);
        for (auto k = test.by_user.offsets[row]; k < test.by_user.offsets[row + 1]; ++k) {
          const Index item = item_of[test.by_user.indices[k]];
          while (next != last && *next < item) ++next;
          leaked += next != last && *next == item;
        }
      }
      return leaked;
    });
  });
}

}  // namespace rankfold
