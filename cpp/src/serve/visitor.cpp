#include "serve/visitor.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/entries.h"
#include "rankfold/errors.h"
#include "serve/checks.h"
#include "serve/neighbours.h"
#include "serve/predict.h"
#include "solve/confidence.h"
#include "support/require.h"

namespace rankfold {
namespace {

// The visitor's rated, known items, each once.
SparseMatrix row_of(const Visitor& visitor, const Model& model, Unknown unknown, const Team& team) {
  const std::int64_t size = length(visitor.items);
  const bool are_events = visitor.ratings.empty();
  require(are_events || std::ssize(visitor.ratings) == size, "there are ", size, " items but ",
          visitor.ratings.size(), " ratings");
  require_ratings(model, !are_events || size == 0, "the visitor's items have no ratings");
  const Array<Index> items = positions_of(visitor.items, model.item_ids, "item", unknown, team);

  std::vector<std::pair<Index, std::int64_t>> order;
  order.reserve(size);
  for (std::int64_t k = 0; k < size; ++k) {
    const float rating = are_events ? 1 : visitor.ratings[k];
    if (std::isinf(rating)) throw CellError(k, "rating", kFiniteRatings);
    if (items[k] == kUnknown || std::isnan(rating)) continue;
    if (rating < 0 && !model.predicts_ratings)
      refuse_dislike("the visitor", rating, model.item_ids.spell(items[k]));
    order.emplace_back(items[k], k);
  }
  std::ranges::sort(order);

  SparseDraft row{model.item_ids.size()};
  row.indices.reserve(size);
  row.values.reserve(size);
  for (const auto& [item, k] : order) {
    if (row.indices.empty() || row.indices.back() != item) {
      row.indices.push_back(item);
      row.values.push_back(0);
    }
    row.values.back() = are_events ? row.values.back() + 1 : visitor.ratings[k];
  }
  row.offsets.push_back(std::ssize(row.indices));
  return row.finish();
}

}  // namespace

std::vector<Listed> list_for_visitor(const Ranker& ranker, const FoldIn& fold_in,
                                     const Visitor& visitor, const Query& query, const Team& team) {
  const Model& model = ranker.model();
  const SparseMatrix row = row_of(visitor, model, query.unknown, team);
  const auto seen = row.indices.first(query.filter.include_seen ? 0 : row.size());
  const auto tells = [&](float value) { return model.predicts_ratings || value > 0; };
  if (std::ranges::none_of(row.values, tells))
    return best_of(ranker.by_popularity(), model.item_ids, {nullptr, seen}, 0, query.n,
                   query.filter, team);
  const float no_bias = 0;
  const Side solved = fold_in.solve(row, {&no_bias, 1}, team);
  const float base = model.offset + solved.biases[0];
  if (!model.neighbourhood)
    return best_of(ranker.by_score(), model.item_ids, {solved.factors.row(0), seen}, base, query.n,
                   query.filter, team);

  const NeighbourIndex& index = *model.neighbourhood->index;
  Tally tally;
  std::vector<Listed> list;
  index.pulls(kUnknown, index.residuals(row, solved.biases, team).row(0), tally, list, team);
  best_of_sparse(ranker.by_score(), Eligible(ranker.by_score(), model.item_ids, query.filter, team),
                 seen, base, query.n, list);
  return list;
}

Explanation explain(const Model& model, const FoldIn& fold_in, Index user, Index item,
                    const Team& team) {
  const SparseMatrix& all = ratings_of(model, "explain").by_user;
  require(
      !model.neighbourhood || !model.neighbourhood->of_users,
      "this model's scores come from similar users, not from the user's items: see similar_users");
  const bool is_cold = user == kUnknown || item == kUnknown;
  Explanation why{.mean = is_cold ? model.mean : model.offset,
                  .user_bias = bias_or_zero(model.users, user),
                  .item_bias = bias_or_zero(model.items, item)};
  why.score = why.mean + why.user_bias + why.item_bias;
  if (is_cold) return why;

  const float* const p = model.users.factors.row(user);
  const float* const q = model.items.factors.row(item);
  const SparseMatrix row = take_rows(all, {&user, 1}, team);
  double product = std::transform_reduce(p, p + model.users.factors.rank(), q, 0.0);
  Array<float> pulls = fold_in.pulls(row, p, why.user_bias, q, team);
  if (model.neighbourhood) {
    for (const auto [neighbour, part] : model.neighbourhood->index->parts(user, item)) {
      pulls[std::ranges::lower_bound(row.indices, neighbour) - row.indices.begin()] = part;
      product += part;
    }
  }
  for (std::int64_t k = 0; k < row.size(); ++k)
    why.pulls.push_back({row.indices[k], row.values[k], pulls[k]});
  std::ranges::sort(why.pulls, std::less(), [](const Explanation::Pull& each) {
    return Ranked(std::abs(each.pull), each.item);
  });
  why.score = static_cast<float>(why.score + product);
  why.remainder = static_cast<float>(product - std::reduce(pulls.begin(), pulls.end(), 0.0));
  return why;
}

}  // namespace rankfold
