#include "solve/confidence.h"

#include "support/require.h"

namespace rankfold {

void refuse_dislike(const std::string& who, float value, const std::string& item) {
  throw std::invalid_argument(message(who, " has a negative value, ", value, ", for item ", item,
                                      ", but this model takes counts of events: ",
                                      "leave out the dislikes, or use a model of ratings"));
}

void refuse_dislikes(const Ratings& events, const Team& team) {
  const SparseMatrix& all = events.by_user;
  for (Index user = 0; user < all.rows(); ++user) {
    if (user % 1024 == 0) team.poll();
    for (auto k = all.offsets[user]; k < all.offsets[user + 1]; ++k) {
      if (all.values[k] < 0 && all.weight(k) > 0)
        refuse_dislike("user " + events.users.spell(user), all.values[k],
                       events.items.spell(all.indices[k]));
    }
  }
}

}  // namespace rankfold
