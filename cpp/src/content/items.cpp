#include "content/items.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "content/features.h"
#include "content/nearest.h"
#include "content/regression.h"
#include "content/text_level.h"
#include "data/encode_ids.h"
#include "serve/checks.h"
#include "serve/grow.h"
#include "solve/fold_in.h"
#include "support/require.h"

namespace rankfold {
namespace {

Side described(const Model& model, const Content& content, const Team& team) {
  using Use = ContentLevel::Use;
  const ContentLevel& level = *model.content;
  if (level.use == Use::kRegression)
    return apply_weights(level.weights, features_of(level, content, team), team);

  Side side{Array<float>(content.items.size(), 0), vectors_of(level, content, team)};
  if (level.use == Use::kVector) return side;
  side.factors = directions_of(side.factors, team);
  if (level.use == Use::kDirection) {
    rescale(side, model.fold_in.spread, team);  // So that the length is 1 in standard units.
    return side;
  }
  const SparseMatrix shares =
      nearest(share(std::move(side)).factors, level.directions, level.neighbours, team);
  return multiply(shares, model.items, team);
}

// Rated items stay only if this is the first that is said of them.
Content without_fitted(const Content& content, const Model& model, const Team& team) {
  if (!model.content || model.content->was_fitted.empty()) return content;
  const Array<Index> items = translate(content.items, model.item_ids, team);
  Array<std::uint8_t> is_kept(items.size());
  std::vector<Index> rows;
  for (Index row = 0; row < content.items.size(); ++row) {
    const bool is_rated = items[row] != kUnknown && model.popularity[items[row]] > 0;
    is_kept[row] =
        !is_rated || (model.content->was_fitted[items[row]] == 0 && content.values.length(row) > 0);
    if (is_kept[row] != 0) rows.push_back(row);
  }
  return {kept_ids(content.items, is_kept, team), content.words,
          take_rows(content.values, rows, team)};
}

// Moves rated items as far as their fold-in moves, and keeps the priors for later updates.
void draw_to_priors(Model& model, std::span<const Index> items, const Side& priors,
                    FoldInRule::Penalty penalty, Side& moved, const Team& team) {
  const SparseMatrix entries = take_columns(model.ratings->by_user, items, team);
  const Side before = solve_rows(model, Role::kItem, items, entries, team);
  const Index size = model.item_ids.size();
  Side all = model.item_priors ? rearranged(*model.item_priors, every_position(size), team)
                               : zeros(size, priors.factors.rank());
  for (Index k = 0; k < std::ssize(items); ++k) copy_row(priors, k, all, items[k]);
  model.item_priors = share(std::move(all));
  model.fold_in.items = penalty;
  const Side after = solve_rows(model, Role::kItem, items, entries, team);
  for (Index k = 0; k < std::ssize(items); ++k) {
    add_row(before, k, -1, moved, items[k]);
    add_row(after, k, 1, moved, items[k]);
  }
}

}  // namespace

Side describe(const Model& model, const Content& content, const Team& team) {
  require(model.content.has_value(), "this model was fitted without item texts or vectors");
  require_like(*model.content, content);
  Side side = described(model, content, team);
  require(rescale(side, 1, team), "the new vectors are too far from the scale of the model's");
  return side;
}

// Ids that are spelt in two ways, or a wrong first column, would silently give a model without
// content.
void require_overlap(const IdMap& rated, const IdMap& described, const char* kind, const char* what,
                     const Team& team) {
  const Array<Index> shared = translate(rated, described, team);
  if (shared.empty() || std::ranges::max(shared) != kUnknown) return;
  throw std::invalid_argument(message("no rated ", kind, " has ", what,
                                      ": the ratings have ids such as ", rated.spell(0),
                                      ", but the content has such as ", described.spell(0)));
}

Model with_priors(Model model, std::span<const Index> items, const Side& priors,
                  FoldInRule::Penalty penalty, const Team& team) {
  Side moved = rearranged(model.items, every_position(model.item_ids.size()), team);
  if (model.ratings) draw_to_priors(model, items, priors, penalty, moved, team);
  for (Index k = 0; k < std::ssize(items); ++k) {
    if (model.popularity[items[k]] == 0) {
      copy_row(priors, k, moved, items[k]);
    } else {
      ratings_of(model, "new content for a rated item");
    }
  }
  model.items = share(std::move(moved));
  return model;
}

Model add_items(const Model& model, const Content& offered, const Team& team) {
  const Content content = without_fitted(offered, model, team);
  const Side priors = describe(model, content, team);
  Model grown = Grown(model, Role::kItem, content.items, team).model;
  const Array<Index> positions = translate(content.items, grown.item_ids, team);
  return with_priors(std::move(grown), positions, priors, model.fold_in.items, team);
}

Parameters describe(const Model& model, const Content& content, const Execution& execution) {
  return Team::run(execution, cost_of(content),
                   [&](const Team& team) { return share(describe(model, content, team)); });
}

Model add_items(const Model& model, const Content& content, const Execution& execution) {
  const std::int64_t cost = cost_of(content) + std::ssize(model.users.factors.values());
  return Team::run(execution, cost,
                   [&](const Team& team) { return add_items(model, content, team); });
}

}  // namespace rankfold
