// Training and test sets. A split depends on the ratings and the seed alone, not on row order.
// One that would leave either side empty throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <variant>

#include "rankfold/execution.h"
#include "rankfold/ratings.h"

namespace rankfold {

struct Split {
  Ratings train;
  Ratings test;
};

/// A share between 0 and 1, or a number of ratings.
using TestSize = std::variant<std::int64_t, double>;

Split split_random(const Ratings& ratings, TestSize test, std::uint64_t seed = 0,
                   const Execution& execution = {});

/// Tests on part number `fold`, from 0, of `folds` random parts whose sizes differ by at most 1.
Split split_fold(const Ratings& ratings, std::int64_t fold, std::int64_t folds,
                 std::uint64_t seed = 0, const Execution& execution = {});

/// Tests on all the ratings of random users, or items: `test` counts those.
Split split_by_user(const Ratings& ratings, TestSize test, std::uint64_t seed = 0,
                    const Execution& execution = {});
Split split_by_item(const Ratings& ratings, TestSize test, std::uint64_t seed = 0,
                    const Execution& execution = {});

/// Tests on the latest ratings. Ratings that share a time stay on one side.
Split split_by_time(const Ratings& ratings, TestSize test, const Execution& execution = {});

/// Tests on each user's latest ratings; `test` counts for each user. Every user keeps at least
/// one rating for training. Equal times are put in a fixed pseudo-random order.
Split split_latest(const Ratings& ratings, TestSize test, const Execution& execution = {});

/// How many of the test set's pairs the training set has too. No split above leaves any.
std::int64_t count_leaked(const Ratings& train, const Ratings& test,
                          const Execution& execution = {});

}  // namespace rankfold
