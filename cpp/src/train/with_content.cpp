// The trainers that read the items' content.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "content/features.h"
#include "content/items.h"
#include "content/nearest.h"
#include "content/regression.h"
#include "content/text_level.h"
#include "data/encode_ids.h"
#include "rankfold/train.h"
#include "serve/grow.h"
#include "solve/fold_in.h"
#include "support/require.h"
#include "train/epochs.h"
#include "train/ties.h"

namespace rankfold {
namespace {

using Use = ContentLevel::Use;

constexpr double kContentPenalty = 1.25;
constexpr double kPinned = 1e9;  // A penalty that holds an item's factors at its prior.

ContentLevel text_level_of(const Content& content, const TextOptions& options, std::uint64_t seed,
                           const Team& team) {
  WtmfOptions lower;
  lower.seed = seed;
  lower.rank = options.text_rank;
  lower.epochs = options.text_epochs;
  lower.reg = options.text_reg;
  lower.missing_weight = options.missing_weight;
  lower.max_words = options.max_words;
  std::vector<Epoch> unused;
  return learn_text_level(content, lower, unused, team);
}

void require_overlap(const Ratings& train, const Content& content, const Execution& execution) {
  require(content.items.size() > 0, "the item texts or vectors are empty");
  Team::run(execution, 0, [&](const Team& team) {
    require_overlap(train.items, content.items, "item", "a text or a vector", team);
    return true;
  });
}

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
    level.use = Use::kNeighbours;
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

// The one that best predicts a tenth of some users' ratings from the rest.
double best_profile_penalty(Model model, const Team& team) {
  constexpr std::int64_t kSample = 100'000;
  constexpr std::int64_t kLeastSample = 1000;
  constexpr int kEvery = 10;
  const SparseMatrix& all = model.ratings->by_user;
  if (all.size() < kLeastSample) return 2;
  std::vector<Index> users;
  for (std::int64_t user = 0; user < all.rows(); user += all.size() / kSample + 1)
    users.push_back(static_cast<Index>(user));
  const SparseMatrix sample = take_rows(all, users, team);
  SparseMatrix shown = sample;
  Array<float> weights(sample.size());
  std::vector<std::int64_t> held_out;
  for (std::int64_t k = 0, counted = 0; k < sample.size(); ++k) {
    const bool is_held = sample.weight(k) > 0 && ++counted % kEvery == 0;
    if (is_held) held_out.push_back(k);
    weights[k] = is_held ? 0 : sample.weight(k);
  }
  shown.weights = std::move(weights);

  std::pair best(std::numeric_limits<double>::infinity(), 0.0);
  for (const double penalty : {32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.5}) {
    model.fold_in.users.least = penalty;
    const Array<float> scores = scores_at(
        sample, share(solve_rows(model, Role::kUser, users, shown, team)), model.items, team);
    double errors = 0;
    for (const std::int64_t k : held_out)
      errors += sample.weight(k) * std::pow(double{sample.values[k]} - model.offset - scores[k], 2);
    best = std::min(best, {errors, penalty});
  }
  return best.second;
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

Model fit(const Ratings& train, const ContentBasedOptions& options, const FitContext& context) {
  validate(options);
  require(context.content != nullptr, "a content-based model needs item texts or vectors");
  const Content& content = *context.content;
  require_overlap(train, content, context);
  Model model = biases_alone(train, options.clip, context);
  model.options = options;

  return Team::run(context, cost_of(content) + 16 * train.size(), [&](const Team& team) {
    ContentLevel& level =
        model.content.emplace(text_level_of(content, options, options.seed, team));
    level.use = Use::kDirection;
    const int rank = level.words ? options.text_rank : content.values.columns;
    const auto widened = [&](const Parameters& side) {
      return Parameters{side.biases, share(zeros(std::ssize(side.biases), rank)).factors};
    };
    model.users = widened(model.users);
    model.items = widened(model.items);

    model.fold_in.items.least = kPinned;
    model = add_items(model, content, team);
    // With events every item weighs in, and more of them need more penalty.
    double& penalty = model.fold_in.users.least;
    penalty = options.reg.value_or(4 + 0.3 * content.items.size() / rank);
    if (!options.reg && model.predicts_ratings) penalty = best_profile_penalty(model, team);
    model.users = share(solve_rows(model, Role::kUser, every_position(train.users.size()),
                                   model.ratings->by_user, team));
    return model;
  });
}

Model fit(const Content& texts, const WtmfOptions& options, const Execution& execution) {
  validate(options);
  require(texts.words.has_value(), "WTMF takes texts, not vectors");
  return Team::run(execution, cost_of(texts), [&](const Team& team) {
    Model model;
    model.options = options;
    model.predicts_ratings = false;
    model.fold_in.target = FoldInRule::Target::kLinearCount;
    ContentLevel& level =
        model.content.emplace(learn_text_level(texts, options, model.history, team));
    level.use = Use::kVector;
    model.user_ids = *level.words;
    model.item_ids = texts.items;
    model.users = {Array<float>(level.words->size(), 0), level.word_vectors};
    model.items = share(describe(model, texts, team));
    model.popularity = model.items.biases;
    return model;
  });
}

}  // namespace rankfold
