#include "serve/similar.h"

#include <algorithm>

#include "serve/neighbours.h"
#include "solve/dense.h"
#include "support/require.h"

namespace rankfold {

Similarity::Similarity(const Model& model, Role role, const Team& team)
    : model_(model),
      role_(role),
      ids_(role == Role::kUser ? model.user_ids : model.item_ids),
      factors_(role == Role::kUser ? model.users.factors : model.items.factors),
      directions_(share(Side{Array<float>(ids_.size(), 0), directions_of(factors_, team)}), 0,
                  team) {
  require(factors_.rank() > 0 || model.neighbourhood,
          "similarity compares factors, and this model has none");
}

std::vector<Listed> Similarity::nearest(Index row, const Query& query, const Team& team) const {
  std::vector<Listed> list;
  if (model_.neighbourhood) {
    const NeighbourIndex& index = *model_.neighbourhood->index;
    Tally tally;
    index.similar(role_, index.residuals_of(role_, row), tally, list, team);
    best_of_sparse(directions_, Eligible(directions_, ids_, query.filter, team), {&row, 1}, 0,
                   query.n, list);
    return list;
  }
  Array<float> direction(factors_.rank());
  normalise({factors_.row(row), direction.size()}, direction.data());
  list = best_of(directions_, ids_, {direction.data(), {&row, 1}}, 0, query.n, query.filter, team);
  for (Listed& near : list) near.score = std::clamp(near.score, -1.0F, 1.0F);
  return list;
}

}  // namespace rankfold
