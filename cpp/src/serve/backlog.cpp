#include "serve/backlog.h"

#include <algorithm>
#include <utility>

#include "data/sparse.h"

namespace rankfold {
namespace {

constexpr float kDueShare = 0.01F;

}  // namespace

Backlog::Backlog(const Pending& pending, const SparseMatrix& before,
                 std::span<const Merged::Arrival> changes) {
  changes_.reserve(pending.users.size() + changes.size());
  for (std::size_t k = 0; k < pending.users.size(); ++k)
    changes_.push_back({pending.users[k], pending.items[k], pending.values[k], pending.weights[k]});
  for (const auto& [user, item, entry, old_entry] : changes) {
    const bool is_new = old_entry == kUnknown;
    changes_.push_back(
        {user, item, is_new ? 0 : before.values[old_entry], is_new ? 0 : before.weight(old_entry)});
  }
}

Due Backlog::due(std::span<const float> popularity) const {
  std::vector<std::int64_t> counts(popularity.size());
  for (const Change& change : changes_) ++counts[change.item];
  Due due;
  for (Index item = 0; item < std::ssize(counts); ++item) {
    const float share = counts[item] == 0 ? 0 : static_cast<float>(counts[item]) / popularity[item];
    if (share < kDueShare) continue;
    due.rows.push_back(item);
    due.fresh_shares.push_back(std::min(share, 1.0F));
  }
  return due;
}

Pending Backlog::without(const Due& due) const {
  std::vector<Change> left = changes_;
  std::erase_if(left, [&](const Change& change) {
    return std::ranges::binary_search(due.rows, change.item);
  });
  const auto column = [&]<class T>(T Change::* part) {
    Array<T> values(left.size());
    std::ranges::transform(left, values.begin(), part);
    return values;
  };
  return {column(&Change::user), column(&Change::item), column(&Change::value),
          column(&Change::weight)};
}

SparseMatrix columns_as_solved(const Model& model, std::span<const Index> items, const Team& team) {
  SparseMatrix columns = take_columns(model.ratings->by_user, items, team);
  Array<float> values(columns.values.begin(), columns.values.end());
  Array<float> weights(columns.weights.begin(), columns.weights.end());
  weights.resize(columns.size(), 1);

  const Pending& pending = model.pending;
  for (auto k = std::ssize(pending.users) - 1; k >= 0; --k) {  // Undone from the latest back.
    const auto item = std::ranges::lower_bound(items, pending.items[k]);
    if (item == items.end() || *item != pending.items[k]) continue;
    const auto users = columns.indices.begin();
    const auto end = users + columns.offsets[item - items.begin() + 1];
    const auto user =
        std::lower_bound(users + columns.offsets[item - items.begin()], end, pending.users[k]);
    if (user == end) continue;
    values[user - users] = pending.values[k];
    weights[user - users] = pending.weights[k];
  }
  columns.values = std::move(values);
  columns.weights = std::move(weights);
  return columns;
}

}  // namespace rankfold
