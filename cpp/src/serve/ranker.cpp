#include "serve/ranker.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "serve/neighbours.h"
#include "support/require.h"

namespace rankfold {
namespace {

float usual_norm(const SharedFactors& users) {
  constexpr std::int64_t kSample = 256;
  const std::int64_t count = std::min(users.rows(), kSample);
  double total = 0;
  for (std::int64_t k = 0; k < count; ++k)
    total += generous_norm(users.row(k * users.rows() / count), users.rank());
  return static_cast<float>(total / static_cast<double>(count));
}

Seeker seeker_of(const Model& model, Index user, bool include_seen) {
  if (user == kUnknown) return {};
  const float* const factors = model.users.factors.row(user);
  if (include_seen || !model.ratings) return {factors, {}};
  return {factors, model.ratings->by_user.row(user).indices};
}

// `base` is the part of a score that is the same for every item.
void name_items(std::span<const Ranked> slots, const Catalogue& catalogue, float base,
                std::vector<Listed>& list) {
  list.resize(slots.size());
  std::ranges::transform(slots, list.begin(), [&](Ranked slot) {
    return Listed{catalogue.item_at(slot.position()), base + slot.score()};
  });
}

void check_length(std::int64_t n) { require(n >= 0, "n must be at least 0, not ", n); }

}  // namespace

std::vector<Listed> best_of(const Catalogue& catalogue, const IdMap& ids, const Seeker& seeker,
                            float base, std::int64_t n, const Filter& filter, const Team& team) {
  check_length(n);
  const Eligible eligible(catalogue, ids, filter, team);
  const Cuts cuts = Cuts::every(catalogue.panels() / team.threads() + 1, catalogue.panels());
  std::vector<std::vector<Ranked>> bests(cuts.parts());
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    Search search(catalogue, eligible, n, 1);
    search.run({&seeker, 1}, cuts.begin(part), cuts.end(part), team);
    bests[part].assign(search.list(0).begin(), search.list(0).end());
  });
  std::vector<Ranked> best;
  for (const auto& more : bests) best.insert(best.end(), more.begin(), more.end());
  if (bests.size() > 1) std::sort(best.begin(), best.end());
  std::vector<Listed> list;
  name_items(std::span(best).first(std::min<std::int64_t>(n, std::ssize(best))), catalogue, base,
             list);
  return list;
}

// With no factors the slots are in the order of the biases, so the first n others are enough.
void best_of_sparse(const Catalogue& catalogue, const Eligible& eligible,
                    std::span<const Index> seen, float base, std::int64_t n,
                    std::vector<Listed>& list) {
  check_length(n);
  std::vector<bool> is_taken(catalogue.size());
  for (const Index item : seen) is_taken[catalogue.slot_of(item)] = true;
  std::size_t kept = 0;
  for (const auto [item, pull] : list) {
    const Index slot = catalogue.slot_of(item);
    if (eligible.has(slot) && !is_taken[slot])
      list[kept++] = {slot, catalogue.bias_at(slot) + pull};
    is_taken[slot] = true;
  }
  list.resize(kept);
  for (Index slot = 0; slot < catalogue.size() && std::cmp_less(list.size() - kept, n); ++slot) {
    if (eligible.has(slot) && !is_taken[slot]) list.push_back({slot, catalogue.bias_at(slot)});
  }
  keep_best(list, n);
  std::ranges::sort(list, is_better);
  for (Listed& entry : list) entry = {catalogue.item_at(entry.item), base + entry.score};
}

Ranker::Ranker(const Model& model, const Team& team)
    : model_(model),
      by_score_(model.items, usual_norm(model.users.factors), team),
      by_popularity_({model.popularity, {}}, 0, team) {}

std::int64_t Ranker::cost(std::int64_t users) const {
  // One list is one task, however long.
  return users <= 1
             ? 0
             : users * by_score_.panels() * (model_.neighbourhood ? 256 : by_score_.rank() + 16);
}

void Ranker::for_each_list(std::span<const Index> users, std::int64_t n, const Filter& filter,
                           const Team& team, const std::function<void(std::int64_t)>& prepare,
                           const Visit& visit) const {
  check_length(n);
  const Eligible eligible(by_score_, model_.item_ids, filter, team);
  prepare(std::min(n, eligible.count()));

  std::vector<Listed> popular;
  if (std::ranges::count(users, kUnknown) > 0)
    popular = best_of(by_popularity_, model_.item_ids, {}, 0, n, filter, team);

  const auto base_of = [&](Index user) { return model_.offset + model_.users.biases[user]; };
  const auto by_factors = [&](std::int64_t begin, std::int64_t end) {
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
        if (is_known) name_items(search.list(seeker++), by_score_, base_of(users[k]), list);
        visit(k, is_known ? list : popular);
      }
    }
  };
  const auto by_neighbours = [&](std::int64_t begin, std::int64_t end) {
    const NeighbourIndex& index = *model_.neighbourhood->index;
    Tally tally;
    std::vector<Listed> list;
    for (auto k = begin; k < end; ++k) {
      team.poll();
      if (const Index user = users[k]; user != kUnknown) {
        index.pulls(user, index.residuals_of(Role::kUser, user), tally, list, team);
        best_of_sparse(by_score_, eligible, seeker_of(model_, user, filter.include_seen).seen,
                       base_of(user), n, list);
      }
      visit(k, users[k] != kUnknown ? list : popular);
    }
  };

  // A list does not depend on its batch, so the tasks may be cut for the threads.
  const std::int64_t share = std::ssize(users) / (std::int64_t{8} * team.threads());
  const Cuts cuts =
      Cuts::every(std::clamp<std::int64_t>(share / 16 * 16, 16, 1024), std::ssize(users));
  model_.neighbourhood ? team.parallel_for(cuts, by_neighbours)
                       : team.parallel_for(cuts, by_factors);
}

}  // namespace rankfold
