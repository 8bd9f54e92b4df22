#include "serve/ranker.h"

#include <algorithm>
#include <vector>

#include "serve/search.h"

namespace rankfold {
namespace {

float usual_norm(const Factors& users) {
  constexpr std::int64_t kSample = 256;
  const std::int64_t count = std::min(users.rows(), kSample);
  double total = 0;
  for (std::int64_t k = 0; k < count; ++k)
    total += generous_norm(users.row(k * users.rows() / count), users.rank());
  return static_cast<float>(total / static_cast<double>(count));
}

Seeker seeker_of(const Model& model, Index user, bool include_seen) {
  if (user == kUnknown) return {};
  const Index* const seen = model.seen.indices.data();
  const std::int64_t end = model.seen.offsets[user + 1];
  return {model.users.factors.row(user),
          {seen + (include_seen ? end : model.seen.offsets[user]), seen + end}};
}

// `base` is the part of a score that is the same for every item.
void name_items(std::span<const Ranked> slots, const Catalogue& catalogue, float base,
                std::vector<Listed>& list) {
  list.resize(slots.size());
  std::ranges::transform(slots, list.begin(), [&](Ranked slot) {
    return Listed{catalogue.item_at(slot.position()), base + slot.score()};
  });
}

}  // namespace

Ranker::Ranker(const Model& model, const Team& team)
    : model_(model),
      by_score_(model.items.biases, model.items.factors, usual_norm(model.users.factors), team),
      by_popularity_(model.popularity, Factors(), 0, team) {}

std::int64_t Ranker::cost(std::int64_t users) const {
  // One list is one task, however long.
  return users <= 1 ? 0 : users * by_score_.panels() * (by_score_.rank() + 16);
}

void Ranker::for_each_list(std::span<const Index> users, std::int64_t n, const Filter& filter,
                           const Team& team, const std::function<void(std::int64_t)>& prepare,
                           const Visit& visit) const {
  const Eligible eligible(by_score_, model_.item_ids, filter, team);
  prepare(std::min(n, eligible.count()));

  std::vector<Listed> popular;
  if (std::ranges::count(users, kUnknown) > 0) {
    const Eligible likewise(by_popularity_, model_.item_ids, filter, team);
    const Seeker nobody{};
    Search search(by_popularity_, likewise, n, 1);
    search.run({&nobody, 1}, team);
    name_items(search.list(0), by_popularity_, 0, popular);
  }

  // A list does not depend on its batch, so the tasks may be cut for the threads.
  const std::int64_t share = std::ssize(users) / (std::int64_t{8} * team.threads());
  team.parallel_for(
      Cuts::every(std::clamp<std::int64_t>(share / 16 * 16, 16, 1024), std::ssize(users)),
      [&](auto begin, auto end) {
        Search search(by_score_, eligible, n, end - begin);
        std::vector<Seeker> seekers;
        std::vector<Listed> list;
        for (auto first = begin, last = begin; first < end; first = last) {
          team.poll();
          for (seekers.clear(); last < end && std::ssize(seekers) < search.batch(); ++last) {
            if (users[last] != kUnknown)
              seekers.push_back(seeker_of(model_, users[last], filter.include_seen));
          }
          search.run(seekers, team);
          for (std::int64_t k = first, seeker = 0; k < last; ++k) {
            const bool is_known = users[k] != kUnknown;
            if (is_known)
              name_items(search.list(seeker++), by_score_,
                         model_.offset + model_.users.biases[users[k]], list);
            visit(k, is_known ? list : popular);
          }
        }
      });
}

}  // namespace rankfold
