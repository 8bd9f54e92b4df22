#include "serve/grow.h"

#include "data/sparse.h"

namespace rankfold {
namespace {

Side moved(const Parameters& side, const Renumbering& numbers, const Team& team) {
  return rearranged(side, numbers.to_old, team);
}

}  // namespace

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
