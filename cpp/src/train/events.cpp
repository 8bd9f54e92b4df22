#include "train/events.h"

#include <algorithm>

#include "support/require.h"

namespace rankfold {
namespace {

SparseMatrix positive_entries(const Ratings& train, const Team& team) {
  const SparseMatrix& all = train.by_user;
  SparseMatrix kept;
  kept.columns = all.columns;
  for (Index user = 0; user < all.rows(); ++user) {
    if (user % 1024 == 0) team.poll();
    for (auto k = all.offsets[user]; k < all.offsets[user + 1]; ++k) {
      if (all.values[k] == 0 || (!all.weights.empty() && all.weights[k] == 0)) continue;
      if (all.values[k] < 0) {
        throw std::invalid_argument(message("user ", train.users.spell(user),
                                            " has a negative value, ", all.values[k], ", for item ",
                                            train.items.spell(all.indices[k]),
                                            ", but this model takes counts of events: ",
                                            "leave out the dislikes, or use a model of ratings"));
      }
      kept.indices.push_back(all.indices[k]);
      kept.values.push_back(all.values[k]);
      if (!all.weights.empty()) kept.weights.push_back(all.weights[k]);
    }
    kept.offsets.push_back(std::ssize(kept.indices));
  }
  require(kept.size() > 0,
          "there are no events: every value is 0, which means that nothing happened");
  return kept;
}

}  // namespace

Events::Events(const Ratings& train, const Team& team)
    : all_(train.by_user), summary_(all_, false, team) {
  if (summary_.lowest > 0 && summary_.count == static_cast<double>(all_.size())) return;
  kept_ = positive_entries(train, team);
  summary_ = Summary(*kept_, false, team);
}

}  // namespace rankfold
