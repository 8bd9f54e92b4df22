#include "rankfold/update.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "data/entries.h"
#include "data/merge.h"
#include "serve/backlog.h"
#include "serve/checks.h"
#include "serve/grow.h"
#include "serve/neighbours.h"
#include "serve/spread.h"
#include "serve/timing.h"
#include "solve/confidence.h"
#include "solve/fold_in.h"
#include "support/require.h"

namespace rankfold {
namespace {

using Arrival = Merged::Arrival;
using Target = FoldInRule::Target;

/// The least-squares line through the items' biases, against log(1 + popularity).
class BiasTrend {
 public:
  explicit BiasTrend(const Model& model) {
    const double count = model.item_ids.size();
    for (Index item = 0; item < count; ++item) {
      mean_log_ += std::log1p(model.popularity[item]) / count;
      mean_bias_ += model.items.biases[item] / count;
    }
    double squares = 1;  // So that equal popularities give no slope.
    for (Index item = 0; item < count; ++item) {
      const double x = std::log1p(model.popularity[item]) - mean_log_;
      slope_ += x * model.items.biases[item];
      squares += x * x;
    }
    slope_ /= squares;
  }

  float at(float popularity) const {
    return static_cast<float>(mean_bias_ + slope_ * (std::log1p(popularity) - mean_log_));
  }

 private:
  double mean_log_ = 0;
  double mean_bias_ = 0;
  double slope_ = 0;
};

class Update {
 public:
  Update(const Model& old, const Merged& merged, const Team& team)
      : old_(old), merged_(merged), team_(team), grown_(old, merged, team) {
    team.for_each(merged.arrivals, [&](const Arrival& arrival) {
      if (is_news(arrival)) changes_.push_back(arrival);
    });
  }

  Model run() {
    count_changes();
    if (model_.uncertainty) narrow_doubts();
    if (!model_.predicts_ratings) follow_popularity();
    if (model_.fold_in.target == Target::kPopularity) return model_;

    const Due users = users_with_changes([](Index /*item*/) { return true; });
    refit(Role::kUser, users);
    const Backlog backlog(model_.pending, old_matrix(), changes_);
    const Due items = backlog.due(model_.popularity);
    refit(Role::kItem, items);
    model_.pending = backlog.without(items);
    // New items were blank in the first round.
    refit(Role::kUser,
          users_with_changes([&](Index item) { return merged_.items.to_old[item] == kUnknown; }));
    if (model_.time_effects) refit_bins(model_, users.rows, team_);
    if (model_.neighbourhood)
      index_neighbours(model_, model_.neighbourhood->of_users ? users.rows : items.rows, team_);
    return model_;
  }

 private:
  const SparseMatrix& matrix() const { return merged_.ratings.by_user; }
  const SparseMatrix& old_matrix() const { return old_.ratings->by_user; }

  bool is_news(const Arrival& arrival) const {
    return arrival.old_entry == kUnknown ||
           old_matrix().values[arrival.old_entry] != matrix().values[arrival.entry] ||
           old_matrix().weight(arrival.old_entry) != matrix().weight(arrival.entry);
  }

  // What an entry adds to its item's popularity.
  double vote(const SparseMatrix& entries, std::int64_t k) const {
    if (k == kUnknown) return 0;
    if (model_.predicts_ratings) return 1;
    return entries.values[k] > 0 ? entries.weight(k) / model_.fold_in.mean_weight : 0;
  }

  void count_changes() {
    Array<float> popularity(model_.popularity.begin(), model_.popularity.end());
    std::vector<double> gains(popularity.size());
    team_.for_each(changes_, [&](const Arrival& change) {
      gains[change.item] += vote(matrix(), change.entry) - vote(old_matrix(), change.old_entry);
      if (matrix().weight(change.entry) == 0) return;
      model_.lowest = std::min(model_.lowest, matrix().values[change.entry]);
      model_.highest = std::max(model_.highest, matrix().values[change.entry]);
    });
    for (std::size_t item = 0; item < gains.size(); ++item) {
      popularity[item] = static_cast<float>(std::max(popularity[item] + gains[item], 0.0));
      require(std::isfinite(popularity[item]),
              "the new weights are too far from the scale of the model's");
    }
    model_.popularity = std::move(popularity);
  }

  // Slower than 1 / n, since each new rating also brings weaker factors within reach.
  void narrow_doubts() {
    const auto narrow = [&](Uncertainty::Rows& rows, std::span<const float> before,
                            std::span<const float> after, const Renumbering& numbers) {
      Array<float> doubts(rows.doubts.size());
      for (std::size_t row = 0; row < doubts.size(); ++row) {
        const Index old_row = numbers.to_old[row];
        const double had = old_row == kUnknown ? 0 : before[old_row];
        doubts[row] =
            narrowed(*old_.uncertainty, rows.doubts[row], std::sqrt((1 + had) / (1 + after[row])));
      }
      rows.doubts = std::move(doubts);
    };
    narrow(model_.uncertainty->users, counted_entries(old_matrix()), counted_entries(matrix()),
           merged_.users);
    narrow(model_.uncertainty->items, old_.popularity, model_.popularity, merged_.items);
  }

  // Fold-in gives a model of events no biases. Those that it has mostly say how popular an item is.
  void follow_popularity() {
    if (model_.fold_in.target == Target::kPopularity) {
      std::ranges::copy(model_.popularity, grown_.items->biases.begin());
    } else if (model_.fold_in.biases) {
      const BiasTrend trend(old_);
      for (Index item = 0; item < model_.item_ids.size(); ++item) {
        const Index before = merged_.items.to_old[item];
        grown_.items->biases[item] += trend.at(model_.popularity[item]) -
                                      (before == kUnknown ? 0 : trend.at(old_.popularity[before]));
      }
    }
  }

  // Changes to items that count.
  Due users_with_changes(const std::function<bool(Index item)>& counts) const {
    Due due;
    for (auto first = changes_.begin(), last = first; first != changes_.end(); first = last) {
      const Index user = first->user;
      last = std::find_if(first, changes_.end(),
                          [&](const Arrival& next) { return next.user != user; });
      if (std::none_of(first, last, [&](const Arrival& change) { return counts(change.item); }))
        continue;
      due.rows.push_back(user);
      due.fresh_shares.push_back(
          static_cast<float>(last - first) /
          static_cast<float>(matrix().offsets[user + 1] - matrix().offsets[user]));
    }
    return due;
  }

  void refit(Role role, const Due& due) {
    if (due.rows.empty()) return;
    const auto take = role == Role::kUser ? take_rows : take_columns;
    Side solved = solve_rows(model_, role, due.rows, take(matrix(), due.rows, team_), team_);
    if (!model_.fold_in.is_exact) add_remainders(role, due, solved);
    Side& side = role == Role::kUser ? *grown_.users : *grown_.items;
    for (Index k = 0; k < std::ssize(due.rows); ++k) {
      std::copy_n(solved.factors.row(k), side.factors.rank(), side.factors.row(due.rows[k]));
      if (model_.predicts_ratings) side.biases[due.rows[k]] = solved.biases[k];
    }
  }

  // What a row had beyond its solution, it keeps, in the measure that its ratings are not fresh.
  void add_remainders(Role role, const Due& due, Side& solved) const {
    const Array<Index>& old_rows =
        role == Role::kUser ? merged_.users.to_old : merged_.items.to_old;
    const Parameters& had = role == Role::kUser ? old_.users : old_.items;
    std::vector<Index> known;
    for (const Index row : due.rows) {
      if (old_rows[row] != kUnknown) known.push_back(old_rows[row]);
    }
    if (known.empty()) return;
    const SparseMatrix entries = role == Role::kUser ? take_rows(old_matrix(), known, team_)
                                                     : columns_as_solved(old_, known, team_);
    const Side before = solve_rows(old_, role, known, entries, team_);
    for (Index k = 0, at = 0; k < std::ssize(due.rows); ++k) {
      if (old_rows[due.rows[k]] == kUnknown) continue;
      const float kept = 1 - due.fresh_shares[k];
      add_row(had, known[at], kept, solved, k);
      add_row(before, at, -kept, solved, k);
      ++at;
    }
  }

  const Model& old_;
  const Merged& merged_;
  const Team& team_;
  Grown grown_;
  Model& model_ = grown_.model;
  std::vector<Arrival> changes_;
};

// A level that the fit happened not to see may lie just beyond the others.
void require_on_scale(const OrdinalScale& scale, const SparseMatrix& fresh) {
  const auto& levels = scale.levels;
  const double span = double{levels.back()} - levels.front();
  for (std::int64_t k = 0; k < fresh.size(); ++k) {
    const double beyond =
        std::max(double{levels.front()} - fresh.values[k], double{fresh.values[k]} - levels.back());
    require(beyond <= span / 2 || fresh.weight(k) == 0, "the rating ", fresh.values[k],
            " is far off this model's ordinal scale of ", levels.front(), " to ", levels.back(),
            ": fit it again");
  }
}

}  // namespace

UpdateResult update(const Model& model, const Ratings& fresh, const Execution& execution) {
  const Ratings& old = ratings_of(model, "update");
  require_ratings(model, !fresh.are_events, "the new rows have no rating column");
  if (model.ordinal) require_on_scale(*model.ordinal, fresh.by_user);
  const Duplicates asked =
      fresh.duplicates == Duplicates::kDefault ? old.duplicates : fresh.duplicates;
  const Duplicates rule = resolve(asked, old.are_events || fresh.are_events);

  const std::int64_t cost = old.size() + FoldIn::cost(model, fresh.size());
  return Team::run(execution, cost, [&](const Team& team) {
    if (!model.predicts_ratings) refuse_dislikes(fresh, team);
    const auto usual_weight =
        static_cast<float>(old.by_user.weights.empty() ? 1 : model.fold_in.mean_weight);
    const Merged merged = merge(old, fresh, rule, usual_weight, team);
    const std::int64_t repeats = old.size() + fresh.size() - merged.ratings.size();
    const bool were_dropped = asked == Duplicates::kDefault && rule == Duplicates::kLatest;
    return UpdateResult{Update(model, merged, team).run(), were_dropped ? repeats : 0};
  });
}

}  // namespace rankfold
