#include "content/traits.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "content/columns.h"
#include "content/items.h"
#include "content/regression.h"
#include "data/encode_ids.h"
#include "data/sparse.h"
#include "serve/grow.h"
#include "serve/spread.h"
#include "solve/levels.h"
#include "support/require.h"

namespace rankfold {
namespace {

constexpr double kFeaturePenalty = 2;

// All that regress() reads, with the rows of this role as the items, and scores as the ratings.
Model as_items(const Model& model, Role role, const Team& team) {
  Model view = model;
  SparseMatrix& scores = view.ratings->by_user;
  scores = as_scores(model.ordinal, scores);
  if (role == Role::kItem) return view;
  std::swap(view.user_ids, view.item_ids);
  std::swap(view.users, view.items);
  view.popularity = counted_entries(scores);
  scores = transpose(scores, team).finish();
  return view;
}

// The values' variance about 0, over that about the best multiple of their predictions.
float tightening(std::span<const float> values, std::span<const float> predictions) {
  constexpr double kMost = 20;
  const auto dot = [](std::span<const float> a, std::span<const float> b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 1e-100, std::plus(),
                                 std::multiplies<double>());
  };
  const double overlap = std::max(dot(values, predictions), 0.0);
  const double explained = overlap / dot(values, values) * overlap / dot(predictions, predictions);
  return static_cast<float>(1 / std::max(1 - explained, 1 / kMost));
}

void narrow_doubts(Uncertainty& all, Role role, std::span<const Index> rows,
                   const FeatureLevel& level) {
  Uncertainty::Rows& side = role == Role::kUser ? all.users : all.items;
  const double unexplained = (1 / level.factor_tightening + 1 / level.bias_tightening) / 2;
  Array<float> doubts(side.doubts.begin(), side.doubts.end());
  for (const Index row : rows) doubts[row] = narrowed(all, side.new_doubt, unexplained);
  side.doubts = std::move(doubts);
}

Model add_rows(const Model& old, Role role, const Features& features, const Team& team) {
  const auto& level = role == Role::kUser ? old.user_features : old.item_features;
  require(level.has_value(), "this model was fitted without ", name_of(role), " features");
  const IdMap ids = ids_of(features, team);
  if (ids.size() == 0) return old;
  Side described = apply_weights(
      level->weights, side_by_side(coded_columns(*level, features, ids, team), team), team);
  require(rescale(described, 1, team),
          "the new features are too far from the scale of the model's");

  Grown grown(old, role, ids, team);
  Model& model = grown.model;
  const bool of_users = role == Role::kUser;
  const Array<Index> rows = translate(ids, of_users ? model.user_ids : model.item_ids, team);
  const Array<Index> old_rows = translate(ids, of_users ? old.user_ids : old.item_ids, team);
  const auto is_rated = [&](Index old_row) {
    if (old_row == kUnknown) return false;
    if (!of_users) return old.popularity[old_row] > 0;
    return !old.ratings || old.ratings->by_user.length(old_row) > 0;
  };
  Side& side = of_users ? *grown.users : *grown.items;
  std::optional<Parameters>& priors = of_users ? model.user_priors : model.item_priors;
  const auto size = static_cast<Index>(side.biases.size());
  Side new_priors =
      priors ? rearranged(*priors, every_position(size), team) : zeros(size, side.factors.rank());
  std::vector<Index> unrated;
  for (Index k = 0; k < ids.size(); ++k) {
    if (is_rated(old_rows[k])) continue;
    unrated.push_back(rows[k]);
    copy_row(described, k, side, rows[k]);
    copy_row(described, k, new_priors, rows[k]);
  }
  priors = share(std::move(new_priors));
  if (model.uncertainty) narrow_doubts(*model.uncertainty, role, unrated, *level);
  return model;
}

Model add_rows(const Model& model, Role role, const Features& features,
               const Execution& execution) {
  std::int64_t cost = std::ssize(model.users.factors.values());
  for (const auto& [name, content] : features) cost += cost_of(content);
  return Team::run(execution, cost,
                   [&](const Team& team) { return add_rows(model, role, features, team); });
}

}  // namespace

Traits::Traits(const Ratings& train, Role role, const Features& features, const Team& team)
    : role_(role), features_(features), team_(team), level_(learn_columns(features, team)) {
  if (features.empty()) return;
  const IdMap& rated = role == Role::kUser ? train.users : train.items;
  require(!level_.columns.empty(), "the ", name_of(role), " features are empty");
  require_overlap(rated, ids_of(features, team), name_of(role), "features", team);
  columns_ = coded_columns(level_, features, rated, team);
}

// A feature that only one row has says nothing that the row's own remainder does not.
FeatureGroups Traits::groups() const {
  FeatureGroups groups;
  for (const SparseMatrix& column : columns_) {
    const SparseMatrix features = transpose(column, team_).finish();
    std::vector<Index> shared;
    for (Index feature = 0; feature < features.rows(); ++feature) {
      if (features.length(feature) > 1) shared.push_back(feature);
    }
    if (!shared.empty()) groups.push_back(take_rows(features, shared, team_));
  }
  return groups;
}

Model Traits::added_to(Model model, bool biases_lack_priors) const {
  if (columns_.empty()) return model;
  const bool of_users = role_ == Role::kUser;
  const Model view = as_items(model, role_, team_);
  Regression regression = regress(view, side_by_side(columns_, team_), kFeaturePenalty, team_);
  Parameters& side = of_users ? model.users : model.items;
  if (biases_lack_priors) {
    const double penalty = (of_users ? model.fold_in.users : model.fold_in.items).bias;
    Array<float> biases(side.biases.begin(), side.biases.end());
    for (std::size_t row = 0; row < biases.size() && penalty > 0; ++row)
      biases[row] += static_cast<float>(regression.priors.biases[row] * penalty /
                                        (penalty + view.popularity[row]));
    side.biases = std::move(biases);
  }

  FeatureLevel& level = (of_users ? model.user_features : model.item_features).emplace(level_);
  level.weights = share(std::move(regression.weights));
  level.factor_tightening = tightening(side.factors.values(), regression.priors.factors.values());
  level.bias_tightening = tightening(side.biases, regression.priors.biases);
  return add_rows(model, role_, features_, team_);
}

Model add_users(const Model& model, const Features& features, const Execution& execution) {
  return add_rows(model, Role::kUser, features, execution);
}

Model add_items(const Model& model, const Features& features, const Execution& execution) {
  return add_rows(model, Role::kItem, features, execution);
}

}  // namespace rankfold
