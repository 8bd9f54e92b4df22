#include "train/events.h"

#include <algorithm>

#include "data/sparse.h"
#include "solve/confidence.h"
#include "support/require.h"

namespace rankfold {
namespace {

SparseMatrix positive_entries(const Ratings& train, const Team& team) {
  const SparseMatrix& all = train.by_user;
  refuse_dislikes(train, team);
  SparseDraft kept{all.columns};
  for (Index user = 0; user < all.rows(); ++user) {
    if (user % 1024 == 0) team.poll();
    for (auto k = all.offsets[user]; k < all.offsets[user + 1]; ++k) {
      if (all.values[k] == 0 || all.weight(k) == 0) continue;
      kept.indices.push_back(all.indices[k]);
      kept.values.push_back(all.values[k]);
      if (!all.weights.empty()) kept.weights.push_back(all.weights[k]);
    }
    kept.offsets.push_back(std::ssize(kept.indices));
  }
  return kept.finish();
}

}  // namespace

Events::Events(const Ratings& train, const Team& team, const Cluster& cluster)
    : all_(train.by_user), summary_(all_, false, team, cluster) {
  if (summary_.lowest > 0 && summary_.count == static_cast<double>(summary_.entries)) return;
  kept_ = positive_entries(train, team);
  require(cluster.total(kept_->size()) > 0,
          "there are no events: every value is 0, which means that nothing happened");
  summary_ = Summary(*kept_, false, team, cluster);
}

}  // namespace rankfold
