#include "serve/grow.h"

#include "data/sparse.h"

namespace rankfold {
namespace {

Side moved(const Parameters& side, const Renumbering& numbers, const Team& team) {
  return rearranged(side, numbers.to_old, team);
}

Uncertainty::Rows moved(Uncertainty::Rows rows, const Renumbering& numbers) {
  rows.noises = gathered<float>(rows.noises, numbers.to_old, 1);
  rows.doubts = gathered<float>(rows.doubts, numbers.to_old, rows.new_doubt);
  return rows;
}

void move(Timeline& timeline, const Renumbering& numbers, const Team& team) {
  timeline.usual = gathered<float>(timeline.usual, numbers.to_old);
  for (TimeBins& bins : timeline.widths) bins.biases = take_rows(bins.biases, numbers.to_old, team);
}

void move(TimeEffects& effects, const Merged& merged, const Team& team) {
  move(effects.users, merged.users, team);
  move(effects.items, merged.items, team);
  if (!effects.drift) return;
  Drift& drift = *effects.drift;
  for (Shared<double>* times : {&drift.earliest, &drift.centres, &drift.latest})
    *times = gathered<double>(*times, merged.users.to_old);
  drift.slopes = share(moved(drift.slopes, merged.users, team));
}

Ratings unrated(const IdMap& users, const IdMap& items) {
  return {users, items, blank_matrix(users.size(), items.size()), {}};
}

}  // namespace

Grown::Grown(const Model& old, Role role, const IdMap& ids, const Team& team)
    : Grown(old,
            merge(old.ratings.value_or(unrated(old.user_ids, old.item_ids)),
                  role == Role::kUser ? unrated(ids, {}) : unrated({}, ids), Duplicates::kLatest, 1,
                  team),
            team) {}

Grown::Grown(const Model& old, const Merged& merged, const Team& team)
    : users(std::make_shared<Side>(moved(old.users, merged.users, team))),
      items(std::make_shared<Side>(moved(old.items, merged.items, team))),
      model(old) {
  model.user_ids = merged.ratings.users;
  model.item_ids = merged.ratings.items;
  model.users = share(users);
  model.items = share(items);
  if (old.ratings) model.ratings = merged.ratings;
  model.popularity = gathered<float>(old.popularity, merged.items.to_old);
  model.pending.users = gathered<Index>(merged.users.of_old, old.pending.users);
  model.pending.items = gathered<Index>(merged.items.of_old, old.pending.items);

  if (old.time_effects) move(*model.time_effects, merged, team);
  if (old.uncertainty) {
    model.uncertainty->users = moved(old.uncertainty->users, merged.users);
    model.uncertainty->items = moved(old.uncertainty->items, merged.items);
  }
  if (old.user_priors) model.user_priors = share(moved(*old.user_priors, merged.users, team));
  if (old.item_priors) model.item_priors = share(moved(*old.item_priors, merged.items, team));
  if (old.content && !old.content->was_fitted.empty())
    model.content->was_fitted =
        gathered<std::uint8_t>(old.content->was_fitted, merged.items.to_old);
  if (old.content && old.content->use == ContentLevel::Use::kNeighbours) {
    const Parameters directions{old.items.biases, old.content->directions};
    model.content->directions = share(moved(directions, merged.items, team)).factors;
  }
  if (old.neighbourhood) {
    const Renumbering& numbers = old.neighbourhood->of_users ? merged.users : merged.items;
    SparseMatrix& nearest = model.neighbourhood->nearest;
    nearest.columns = static_cast<Index>(numbers.to_old.size());
    nearest.indices = gathered<Index>(numbers.of_old, nearest.indices);
    nearest = take_rows(nearest, numbers.to_old, team);
  }
}

}  // namespace rankfold
