// Every IdMap has its ids in the same order, so rows stay sorted under their new positions, and
// the old entries are copied in long runs between the fresh ones.
#include "data/merge.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "data/encode_ids.h"
#include "data/entries.h"
#include "data/sparse.h"

namespace rankfold {
namespace {

class Merger {
 public:
  Merger(const Ratings& old, const Ratings& fresh, Duplicates rule, float usual_weight,
         const Team& team)
      : old_(old),
        fresh_(fresh),
        rule_(rule),
        usual_weight_(usual_weight),
        team_(team),
        users_(joined_ids(old.users, fresh.users, team)),
        items_(joined_ids(old.items, fresh.items, team)),
        user_numbers_(old.users, users_, team),
        item_numbers_(old.items, items_, team),
        item_of_fresh_(translate(fresh.items, items_, team)),
        user_of_fresh_(translate(fresh.users, users_, team)),
        matrix_{items_.size(), Array<std::int64_t>(users_.size() + std::size_t{1}, 0)},
        arrivals_(fresh.size()) {
    if (!old.times.empty() && fresh.times.empty()) latest_time_ = std::ranges::max(old.times);
  }

  Merged run() {
    for (Index user = 0; user < users_.size(); ++user) {
      const auto [begin, end] = old_row(user);
      matrix_.offsets[user + 1] = end - begin;
    }
    team_.parallel_for(row_cuts(fresh_.by_user, 16), [&](auto begin, auto end) {
      for (auto row = begin; row < end; ++row) place_row(row);
    });
    std::partial_sum(matrix_.offsets.begin(), matrix_.offsets.end(), matrix_.offsets.begin());

    matrix_.allocate(true, !old_.by_user.weights.empty() || !fresh_.by_user.weights.empty());
    times_.resize(old_.times.empty() ? 0 : matrix_.size());
    team_.parallel_for(Cuts::by_size(matrix_.offsets, 8, 4 * kGrain), [&](auto begin, auto end) {
      auto row = std::ranges::lower_bound(user_of_fresh_, begin) - user_of_fresh_.begin();
      for (auto user = static_cast<Index>(begin); user < end; ++user) {
        const std::int64_t first = fresh_.by_user.offsets[row];
        row += row < std::ssize(user_of_fresh_) && user_of_fresh_[row] == user;
        write_row(user, first, fresh_.by_user.offsets[row]);
      }
    });
    return {{users_, items_, matrix_.finish(), std::move(times_), old_.are_events, old_.duplicates},
            std::move(user_numbers_),
            std::move(item_numbers_),
            std::move(arrivals_)};
  }

 private:
  std::pair<std::int64_t, std::int64_t> old_row(Index user) const {
    const Index row = user_numbers_.to_old[user];
    if (row == kUnknown) return {0, 0};
    return {old_.by_user.offsets[row], old_.by_user.offsets[row + 1]};
  }

  // Finds the places of a row of fresh entries, counted from the start of their row.
  void place_row(std::int64_t row) {
    const Index user = user_of_fresh_[row];
    const auto [begin, end] = old_row(user);
    const Index* const old_items = old_.by_user.indices.data();
    const auto item_of = [&](Index old_item) { return item_numbers_.of_old[old_item]; };
    std::int64_t added = 0;
    for (auto k = fresh_.by_user.offsets[row], at = begin; k < fresh_.by_user.offsets[row + 1];
         ++k) {
      const Index item = item_of_fresh_[fresh_.by_user.indices[k]];
      at = std::ranges::lower_bound(old_items + at, old_items + end, item, {}, item_of) - old_items;
      const bool is_repeat = at < end && item_of(old_items[at]) == item;
      arrivals_[k] = {user, item, at - begin + added, is_repeat ? at : kUnknown};
      added += is_repeat ? 0 : 1;
    }
    matrix_.offsets[user + 1] += added;
  }

  // The user's fresh entries are [first, last).
  void write_row(Index user, std::int64_t first, std::int64_t last) {
    std::int64_t from = old_row(user).first;
    std::int64_t to = matrix_.offsets[user];
    for (auto k = first; k < last; ++k) {
      Merged::Arrival& arrival = arrivals_[k];
      arrival.entry += matrix_.offsets[user];
      from = copy_old(from, to, arrival.entry - to);
      FullEntry entry = entry_of(fresh_, k, arrival);
      if (arrival.old_entry != kUnknown) {
        std::array both{entry_of(old_, from++, arrival), entry};
        entry = merge_repeats<FullEntry>(both, rule_, users_, items_);
      }
      EntryArrays(matrix_, times_).write(entry, arrival.entry);
      to = arrival.entry + 1;
    }
    copy_old(from, to, matrix_.offsets[user + 1] - to);
  }

  FullEntry entry_of(const Ratings& ratings, std::int64_t k, const Merged::Arrival& pair) const {
    const SparseMatrix& matrix = ratings.by_user;
    return {pair.item, pair.user, matrix.values[k],
            matrix.weights.empty() ? usual_weight_ : matrix.weights[k],
            ratings.times.empty() || old_.times.empty() ? latest_time_ : ratings.times[k]};
  }

  // Returns the first entry that it did not copy.
  std::int64_t copy_old(std::int64_t from, std::int64_t to, std::int64_t count) {
    const SparseMatrix& old = old_.by_user;
    if (items_.size() == old.columns) {
      std::copy_n(old.indices.begin() + from, count, matrix_.indices.begin() + to);
    } else {
      for (std::int64_t k = 0; k < count; ++k)
        matrix_.indices[to + k] = item_numbers_.of_old[old.indices[from + k]];
    }
    std::copy_n(old.values.begin() + from, count, matrix_.values.begin() + to);
    if (!old.weights.empty()) {
      std::copy_n(old.weights.begin() + from, count, matrix_.weights.begin() + to);
    } else if (!matrix_.weights.empty()) {
      std::fill_n(matrix_.weights.begin() + to, count, usual_weight_);
    }
    if (!times_.empty()) std::copy_n(old_.times.begin() + from, count, times_.begin() + to);
    return from + count;
  }

  const Ratings& old_;
  const Ratings& fresh_;
  Duplicates rule_;
  float usual_weight_;
  double latest_time_ = 0;
  const Team& team_;
  IdMap users_;
  IdMap items_;
  Renumbering user_numbers_;
  Renumbering item_numbers_;
  Array<Index> item_of_fresh_;
  Array<Index> user_of_fresh_;
  SparseDraft matrix_;
  Array<double> times_;
  Array<Merged::Arrival> arrivals_;
};

}  // namespace

Renumbering::Renumbering(const IdMap& old, const IdMap& joined, const Team& team)
    : of_old(translate(old, joined, team)), to_old(joined.size(), kUnknown) {
  for (Index k = 0; k < old.size(); ++k) to_old[of_old[k]] = k;
}

Merged merge(const Ratings& old, const Ratings& fresh, Duplicates rule, float usual_weight,
             const Team& team) {
  return Merger(old, fresh, rule, usual_weight, team).run();
}

}  // namespace rankfold
