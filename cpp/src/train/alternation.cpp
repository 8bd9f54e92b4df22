#include "train/alternation.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace rankfold {
namespace {

Cuts balanced_owners(const std::vector<RowTotal>& rows, int members) {
  std::vector<std::int64_t> offsets{0};
  for (const RowTotal& row : rows) offsets.push_back(offsets.back() + row.count);
  return Cuts::balanced(offsets, members);
}

// Each member has a part of every row, and gets all parts of the rows that it owns. Its other rows
// are then empty. The members' columns rise, so the rows stay sorted.
SparseDraft whole_rows(SparseDraft parts, const Cuts& owners, const Cluster& cluster,
                       const Team& team) {
  if (cluster.members() == 1) return parts;
  const auto [begin, end] = owners[cluster.member()];
  std::vector<Array<std::int64_t>> offsets(cluster.members(), Array<std::int64_t>(end - begin + 1));
  SparseDraft whole{parts.columns, Array<std::int64_t>(parts.offsets.size(), 0)};
  for (int to = 0; to < cluster.members(); ++to)
    cluster.send(to, parts.offsets, {owners.begin(to), owners.end(to) + 1});
  for (int from = 0; auto& theirs : offsets) {
    cluster.receive(from++, theirs, {0, std::ssize(theirs)});
    for (auto row = begin; row < end; ++row)
      whole.offsets[row + 1] += theirs[row - begin + 1] - theirs[row - begin];
  }
  std::partial_sum(whole.offsets.begin(), whole.offsets.end(), whole.offsets.begin());
  const auto any_has = [&](const Array<float>& column) { return cluster.total(column.size()) > 0; };
  const bool has_values = any_has(parts.values);
  const bool has_weights = any_has(parts.weights);
  whole.allocate(has_values, has_weights);

  const auto exchange = [&]<class T>(Array<T> own, Array<T>& column) {
    for (int step = 0; step < cluster.members(); ++step) {
      const int to = cluster.ahead(step);
      cluster.send(to, own, {parts.offsets[owners.begin(to)], parts.offsets[owners.end(to)]});
    }
    Array<std::int64_t> cursors = whole.offsets;
    for (int from = 0; const auto& theirs : offsets) {
      own.resize(theirs.back() - theirs.front());
      cluster.receive(from++, own, {0, std::ssize(own)});
      team.parallel_for(Cuts::every(kGrain / 64, end - begin), [&](auto first, auto last) {
        for (auto k = first; k < last; ++k) {
          const std::int64_t length = theirs[k + 1] - theirs[k];
          std::copy_n(own.begin() + (theirs[k] - theirs[0]), length,
                      column.begin() + cursors[begin + k]);
          cursors[begin + k] += length;
        }
      });
    }
  };
  exchange(std::move(parts.indices), whole.indices);
  if (has_values) exchange(std::move(parts.values), whole.values);
  if (has_weights) exchange(std::move(parts.weights), whole.weights);
  return whole;
}

}  // namespace

Alternation::Alternation(SparseDraft by_user, const Summary& summary, int rank, Solver solver,
                         int steps, const Team& team)
    : cluster_(summary.cluster),
      item_owners_(balanced_owners(summary.items, cluster_.members())),
      user_solver_(std::move(by_user), rank, solver, steps, team),
      item_solver_(
          whole_rows(transpose(user_solver_.entries(), team), item_owners_, cluster_, team), rank,
          solver, steps, team) {
  if (cluster_.members() == 1) return;
  user_solver_.keep_to(cluster_.users()[cluster_.member()]);
  item_solver_.keep_to(item_owners_[cluster_.member()]);
}

Loss Alternation::solve_users(Side& users, const Side& items, const RowObjective& objective) const {
  return published(user_solver_.solve(users, items, objective), users, cluster_.users());
}

Loss Alternation::solve_items(Side& items, const Side& users, const RowObjective& objective) const {
  return published(item_solver_.solve(items, users, objective), items, item_owners_);
}

Loss Alternation::published(Loss loss, Side& solved, const Cuts& owners) const {
  cluster_.all_gather(solved.factors, owners);
  cluster_.all_gather(solved.biases, owners);
  return cluster_.total(loss);
}

}  // namespace rankfold
