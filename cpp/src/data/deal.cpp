#include <algorithm>
#include <utility>
#include <vector>

#include "data/entries.h"
#include "rankfold/cluster.h"
#include "support/require.h"

namespace rankfold {
namespace {

constexpr std::size_t kDealtAtOnce = 1024;

struct Destination {
  Index hand = 0;
  Index user = 0;
  Index item = 0;
};

bool are_codes(std::span<const Index> codes, std::size_t ids) {
  return std::ranges::all_of(codes, [=](std::size_t code) { return code < ids; });
}

}  // namespace

std::vector<CodedRows> deal(const Columns& rows, const Translation& translation,
                            std::span<const std::int64_t> bounds, const Execution& execution) {
  const std::size_t size = rows.user_codes.size();
  require(length(rows.users) == 0 && length(rows.items) == 0, "the rows must have only codes");
  check_lengths(rows);
  require(are_codes(rows.user_codes, translation.users.size()) &&
              are_codes(rows.item_codes, translation.items.size()),
          "no id has this code");
  require(bounds.size() > 1 && bounds[0] == 0, "the first share must begin with the first user");

  // Hand k + 1 is share k's. The first and the last take what is left out.
  std::vector<Destination> of_user(translation.users.size());
  std::ranges::transform(translation.users, of_user.begin(), [&](Index user) {
    const auto hand = std::ranges::upper_bound(bounds, user) - bounds.begin();
    return Destination{static_cast<Index>(hand), user};
  });
  // A batch is looked up before it is visited, so that the misses of the cache overlap.
  const auto for_each_row = [&](const auto& visit) {
    std::vector<Destination> batch(kDealtAtOnce);
    for (std::size_t first = 0; first < size; first += kDealtAtOnce) {
      if (execution.poll) execution.poll();
      const std::size_t count = std::min(kDealtAtOnce, size - first);
      for (std::size_t k = 0; k < count; ++k) {
        batch[k] = of_user[rows.user_codes[first + k]];
        batch[k].item = translation.items[rows.item_codes[first + k]];
        if (batch[k].item == kUnknown) batch[k].hand = 0;
      }
      for (std::size_t k = 0; k < count; ++k) visit(first + k, batch[k]);
    }
  };

  std::vector<CodedRows> hands(bounds.size() + 1);
  std::vector<std::int64_t> counts(hands.size());
  for_each_row([&](std::size_t /*row*/, Destination to) { ++counts[to.hand]; });
  for (std::size_t k = 0; CodedRows& hand : hands) {
    const std::int64_t count = std::exchange(counts[k++], 0);
    hand.users.resize(count);
    hand.items.resize(count);
    hand.ratings.resize(rows.ratings.empty() ? 0 : count);
    hand.times.resize(rows.times.empty() ? 0 : count);
    hand.weights.resize(rows.weights.empty() ? 0 : count);
  }
  for_each_row([&](std::size_t row, Destination to) {
    CodedRows& hand = hands[to.hand];
    const std::int64_t k = counts[to.hand]++;
    hand.users[k] = to.user;
    hand.items[k] = to.item;
    if (!rows.ratings.empty()) hand.ratings[k] = rows.ratings[row];
    if (!rows.times.empty()) hand.times[k] = rows.times[row];
    if (!rows.weights.empty()) hand.weights[k] = rows.weights[row];
  });
  hands.pop_back();
  hands.erase(hands.begin());
  return hands;
}

}  // namespace rankfold
