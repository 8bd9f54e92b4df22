// Factors from the ratings, with priors or ties from the items' content.
#include <utility>

#include "content/features.h"
#include "content/items.h"
#include "content/nearest.h"
#include "content/regression.h"
#include "content/text_level.h"
#include "data/encode_ids.h"
#include "serve/grow.h"
#include "train/fit.h"
#include "train/ties.h"
#include "train/with_content.h"

namespace rankfold {
namespace {

constexpr double kContentPenalty = 1.25;

template <class Options>
Options rating_level(const FactorOptions& chosen) {
  Options options;
  static_cast<FactorOptions&>(options) = chosen;
  return options;
}

void mark_fitted(Model& model, const Content& content, const Team& team) {
  Array<std::uint8_t> flags(model.item_ids.size(), 0);
  const Array<Index> rows = translate(model.item_ids, content.items, team);
  for (Index item = 0; item < std::ssize(rows); ++item)
    flags[item] = model.popularity[item] > 0 && rows[item] != kUnknown &&
                  content.values.length(rows[item]) > 0;
  model.content->was_fitted = std::move(flags);
}

Model by_regression(const Ratings& train, const TwoLevelOptions& options,
                    const FitContext& context) {
  const Content& content = *context.content;
  const Model plain = fit(train, rating_level<SgdOptions>(options), context);
  return Team::run(context, cost_of(content) + train.size(), [&](const Team& team) {
    Model model = Grown(plain, Role::kItem, content.items, team).model;
    ContentLevel& level = model.content.emplace(learn_features(content, options.max_words, team));
    const SparseMatrix features = take_rows(features_of(level, content, team),
                                            translate(model.item_ids, content.items, team), team);
    Regression regression = regress(model, features, kContentPenalty, team);
    level.weights = share(std::move(regression.weights));
    const Side cold = apply_weights(level.weights, features, team);
    for (Index item = 0; item < features.rows(); ++item) {
      if (model.popularity[item] == 0) copy_row(cold, item, regression.priors, item);
    }
    mark_fitted(model, content, team);
    // An item strays less from a prior of its own than from 0.
    FoldInRule::Penalty tighter = model.fold_in.items;
    tighter.least += 1;
    tighter.bias *= options.reg_item_bias ? 1 : 1.5;
    return with_priors(std::move(model), every_position(features.rows()), regression.priors,
                       tighter, team);
  });
}

// Li, Xu and Cao 2016.
Model by_neighbours(const Ratings& train, const TwoLevelOptions& options,
                    const FitContext& context) {
  const Content& content = *context.content;
  ContentLevel level;
  const Ties ties = Team::run(context, cost_of(content), [&](const Team& team) {
    level = text_level_of(content, options, options.seed, team);
    level.use = ContentLevel::Use::kNeighbours;
    level.neighbours = options.neighbours;
    const Side all{Array<float>(content.items.size(), 0),
                   directions_of(vectors_of(level, content, team), team)};
    level.directions =
        share(rearranged(all, translate(train.items, content.items, team), team)).factors;
    return Ties{nearest(level.directions, level.directions, level.neighbours, team), options.alpha};
  });
  Model model = fit(train, rating_level<AlsOptions>(options), &ties, context);
  model.content = std::move(level);

  return Team::run(context, cost_of(content), [&](const Team& team) {
    mark_fitted(model, content, team);
    return add_items(model, content, team);
  });
}

}  // namespace

Model fit(const Ratings& train, const TwoLevelOptions& options, const FitContext& context) {
  validate(options);
  const bool regresses = options.method == TwoLevelMethod::kRidge;
  Model model;
  if (context.content != nullptr) {
    require_overlap(train, *context.content, context);
    model =
        regresses ? by_regression(train, options, context) : by_neighbours(train, options, context);
  } else {
    model = regresses ? fit(train, rating_level<SgdOptions>(options), context)
                      : fit(train, rating_level<AlsOptions>(options), context);
  }
  model.options = without_start(options);
  return model;
}

}  // namespace rankfold
