// Which tensors make a model. lay_out() lists them once, for both directions.
#pragma once

#include <string>
#include <type_traits>

#include "content/columns.h"
#include "io/fields.h"

namespace rankfold {

void lay_out_options(auto& file, auto& options) {
  for_each_option(options, [&](const std::string& option, auto& value) {
    const std::string name = "options." + option;
    if constexpr (Scalar<std::remove_cvref_t<decltype(value)>>) {
      file(name, value);
    } else if (file.holds(name, value)) {
      file(name, *value);
    }
  });
}

void lay_out_penalty(auto& file, const std::string& name, auto& penalty) {
  file(name + ".least", penalty.least);
  file(name + ".scale", penalty.scale);
  file(name + ".power", penalty.power);
  file(name + ".bias", penalty.bias);
}

void lay_out_side(auto& file, const std::string& name, auto& side, std::int64_t rows) {
  file.factors(name + "factors", side.factors, rows);
  file(name + "biases", side.biases);
}

void lay_out_coding(auto& file, const std::string& name, auto& level) {
  file(name + "scales", level.scales);
  file(name + "centres", level.centres);
  if (file.holds(name + "words.integers", level.words)) file.ids(name + "words", *level.words);
}

void lay_out_content(auto& file, auto& level, Index items) {
  using Use = ContentLevel::Use;
  file("content.use", level.use);
  file("content.was_fitted", level.was_fitted);
  lay_out_coding(file, "content.", level);
  if (level.use == Use::kRegression)
    return lay_out_side(file, "content.weights.", level.weights, std::ssize(level.scales) + 1);

  file("content.penalty", level.penalty);
  file("content.missing_weight", level.missing_weight);
  // WTMF's own model has its word vectors as its users' factors.
  if (level.words && level.use != Use::kVector)
    file.factors("content.word_vectors", level.word_vectors, level.words->size());
  if (level.use != Use::kNeighbours) return;
  file.factors("content.directions", level.directions, items);
  file("content.neighbours", level.neighbours);
}

void lay_out_neighbourhood(auto& file, auto& neighbourhood) {
  file("neighbourhood.of_users", neighbourhood.of_users);
  file("neighbourhood.count", neighbourhood.count);
  file("neighbourhood.shrinkage", neighbourhood.shrinkage);
  file("neighbourhood.damping", neighbourhood.damping);
  file("neighbourhood.offsets", neighbourhood.nearest.offsets);
  file("neighbourhood.rows", neighbourhood.nearest.indices);
  file("neighbourhood.similarities", neighbourhood.nearest.values);
}

void lay_out_features(auto& file, const std::string& name, auto& level) {
  if (!file.holds(name + "columns", level)) return;
  file.length(name + "columns", level->columns);
  std::int64_t features = 0;
  for (int number = 0; auto& column : level->columns) {
    const std::string prefix = name + std::to_string(number++) + ".";
    file(prefix + "name", column.name);
    lay_out_coding(file, prefix, column.coding);
    file(prefix + "knots", column.knots);
    features += width_of(column);
  }
  lay_out_side(file, name + "weights.", level->weights, features + 1);
  file(name + "factor_tightening", level->factor_tightening);
  file(name + "bias_tightening", level->bias_tightening);
}

void lay_out_timeline(auto& file, const std::string& name, auto& timeline) {
  file(name + "usual", timeline.usual);
  file.length(name + "widths", timeline.widths);
  for (int number = 0; auto& bins : timeline.widths) {
    const std::string prefix = name + std::to_string(number++) + ".";
    file(prefix + "start", bins.start);
    file(prefix + "width", bins.width);
    file(prefix + "offsets", bins.biases.offsets);
    file(prefix + "bins", bins.biases.indices);
    file(prefix + "biases", bins.biases.values);
    file(prefix + "known_variance", bins.known_variance);
    file(prefix + "unknown_variance", bins.unknown_variance);
  }
}

void lay_out_time(auto& file, auto& effects, Index users) {
  file("time.variance", effects.variance);
  lay_out_timeline(file, "time.users.", effects.users);
  lay_out_timeline(file, "time.items.", effects.items);
  if (!file.holds("time.drift.unit", effects.drift)) return;
  file("time.drift.unit", effects.drift->unit);
  file("time.drift.earliest", effects.drift->earliest);
  file("time.drift.centres", effects.drift->centres);
  file("time.drift.latest", effects.drift->latest);
  lay_out_side(file, "time.drift.", effects.drift->slopes, users);
}

void lay_out_doubts(auto& file, const std::string& name, auto& rows) {
  file(name + "noises", rows.noises);
  file(name + "doubts", rows.doubts);
  file(name + "new_doubt", rows.new_doubt);
}

void lay_out_spread(auto& file, auto& model) {
  if (!file.holds("uncertainty.noise", model.uncertainty)) return;
  file("uncertainty.noise", model.uncertainty->noise);
  file("uncertainty.usual_doubt", model.uncertainty->usual_doubt);
  lay_out_doubts(file, "uncertainty.users.", model.uncertainty->users);
  lay_out_doubts(file, "uncertainty.items.", model.uncertainty->items);
  if (!file.holds("ordinal.levels", model.ordinal)) return;
  file("ordinal.levels", model.ordinal->levels);
  file("ordinal.cuts", model.ordinal->cuts);
  file("ordinal.centres", model.ordinal->centres);
}

void lay_out_entries(auto& file, auto& ratings) {
  file("ratings.offsets", ratings.by_user.offsets);
  file("ratings.items", ratings.by_user.indices);
  file("ratings.values", ratings.by_user.values);
  file("ratings.weights", ratings.by_user.weights);
  file("ratings.times", ratings.times);
  file("ratings.duplicates", ratings.duplicates);
}

// Ratings without a model.
void lay_out_ratings(auto& file, auto& ratings) {
  file.ids("user_ids", ratings.users);
  file.ids("item_ids", ratings.items);
  file("counts_events", ratings.are_events);
  lay_out_entries(file, ratings);
}

// `file` is a Saver of a const Model, or a Loader of a blank one.
void lay_out(auto& file, auto& model) {
  file.ids("user_ids", model.user_ids);
  file.ids("item_ids", model.item_ids);
  lay_out_side(file, "user_", model.users, model.user_ids.size());
  lay_out_side(file, "item_", model.items, model.item_ids.size());
  file("popularity", model.popularity);
  file("predicts_ratings", model.predicts_ratings);
  file("counts_events", model.counts_events);
  file("mean", model.mean);
  file("offset", model.offset);
  file("lowest", model.lowest);
  file("highest", model.highest);
  std::visit([&](auto& options) { lay_out_options(file, options); }, model.options);

  file.column("history.loss", model.history, &Epoch::loss);
  file.column("history.train_rmse", model.history, &Epoch::train_rmse);
  file.column("history.validation_rmse", model.history, &Epoch::validation_rmse);
  file.column("history.validation_ndcg", model.history, &Epoch::validation_ndcg);

  file("fold_in.target", model.fold_in.target);
  lay_out_penalty(file, "fold_in.users", model.fold_in.users);
  lay_out_penalty(file, "fold_in.items", model.fold_in.items);
  file("fold_in.biases", model.fold_in.biases);
  file("fold_in.nonnegative", model.fold_in.nonnegative);
  file("fold_in.is_exact", model.fold_in.is_exact);
  file("fold_in.alpha", model.fold_in.alpha);
  file("fold_in.least_value", model.fold_in.least_value);
  file("fold_in.spread", model.fold_in.spread);
  file("fold_in.mean_weight", model.fold_in.mean_weight);

  if (file.holds("content.use", model.content))
    lay_out_content(file, *model.content, model.item_ids.size());
  if (file.holds("neighbourhood.count", model.neighbourhood))
    lay_out_neighbourhood(file, *model.neighbourhood);
  lay_out_features(file, "user_features.", model.user_features);
  lay_out_features(file, "item_features.", model.item_features);
  if (file.holds("time.variance", model.time_effects))
    lay_out_time(file, *model.time_effects, model.user_ids.size());
  lay_out_spread(file, model);

  if (!file.holds("ratings.offsets", model.ratings)) return;
  lay_out_entries(file, *model.ratings);
  file("ratings.pending.users", model.pending.users);
  file("ratings.pending.items", model.pending.items);
  file("ratings.pending.values", model.pending.values);
  file("ratings.pending.weights", model.pending.weights);
  if (file.holds("user_priors.biases", model.user_priors))
    lay_out_side(file, "user_priors.", *model.user_priors, model.user_ids.size());
  if (file.holds("item_priors.biases", model.item_priors))
    lay_out_side(file, "item_priors.", *model.item_priors, model.item_ids.size());
}

}  // namespace rankfold
