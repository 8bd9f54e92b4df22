// Which tensors make a model. lay_out() lists them once, for both directions.
#include <algorithm>
#include <string>
#include <type_traits>
#include <utility>

#include "io/disk.h"
#include "io/fields.h"
#include "io/soundness.h"
#include "io/tensor_file.h"
#include "rankfold/errors.h"
#include "rankfold/file.h"
#include "serve/neighbours.h"
#include "support/require.h"

namespace rankfold {
namespace {

using std::string;

void lay_out_options(auto& file, auto& options) {
  for_each_option(options, [&](const string& option, auto& value) {
    const string name = "options." + option;
    if constexpr (Scalar<std::remove_cvref_t<decltype(value)>>) {
      file(name, value);
    } else if (file.holds(name, value)) {
      file(name, *value);
    }
  });
}

void lay_out_penalty(auto& file, const string& name, auto& penalty) {
  file(name + ".least", penalty.least);
  file(name + ".scale", penalty.scale);
  file(name + ".power", penalty.power);
  file(name + ".bias", penalty.bias);
}

void lay_out_side(auto& file, const string& name, auto& side, std::int64_t rows) {
  file.factors(name + "factors", side.factors, rows);
  file(name + "biases", side.biases);
}

void lay_out_content(auto& file, auto& level, Index items) {
  using Use = ContentLevel::Use;
  file("content.use", level.use);
  file("content.was_fitted", level.was_fitted);
  file("content.scales", level.scales);
  file("content.centres", level.centres);
  if (file.holds("content.words.integers", level.words)) file.ids("content.words", *level.words);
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

  if (!file.holds("ratings.offsets", model.ratings)) return;
  file("ratings.offsets", model.ratings->by_user.offsets);
  file("ratings.items", model.ratings->by_user.indices);
  file("ratings.values", model.ratings->by_user.values);
  file("ratings.weights", model.ratings->by_user.weights);
  file("ratings.times", model.ratings->times);
  file("ratings.duplicates", model.ratings->duplicates);
  file("ratings.pending.users", model.pending.users);
  file("ratings.pending.items", model.pending.items);
  file("ratings.pending.values", model.pending.values);
  file("ratings.pending.weights", model.pending.weights);
  if (file.holds("item_priors.biases", model.item_priors))
    lay_out_side(file, "item_priors.", *model.item_priors, model.item_ids.size());
}

TensorWriter tensors_of(const Model& model) {
  require(model.ratings || !model.neighbourhood,
          "a nearest-neighbour model scores from its ratings, so it cannot be saved without them");
  TensorWriter file(name_of(model.options));
  Saver saver(file);
  lay_out(saver, model);
  return file;
}

Model model_of(const Shared<std::byte>& bytes, const Team& team) {
  const TensorReader file(bytes, team);
  const std::optional<AnyOptions> options = options_named(file.model_name());
  if (!options) {  // The checksum holds, so this is how it was written.
    throw ModelFileError(
        ModelFileError::Fault::kNewer,
        "the model file is from a newer rankfold: this release has no model of its kind");
  }
  Model model;
  model.options = *options;
  Loader loader(file, team);
  lay_out(loader, model);
  if (model.ratings) {
    model.ratings->users = model.user_ids;
    model.ratings->items = model.item_ids;
    model.ratings->by_user.columns = model.item_ids.size();
    model.ratings->are_events = model.counts_events;
  }
  if (model.content && model.content->use == ContentLevel::Use::kVector)
    model.content->word_vectors = model.users.factors;
  if (model.neighbourhood)
    model.neighbourhood->nearest.columns = model.neighbourhood->nearest.rows();
  require_sound(model, team);
  if (model.neighbourhood) index_neighbours(model, {}, team);
  return model;
}

Shared<std::byte> copy_of(std::span<const std::byte> bytes, const Team& team) {
  Array<std::byte> copy(bytes.size());
  team.parallel_for(Cuts::every(32 * kGrain, std::ssize(bytes)), [&](auto begin, auto end) {
    std::copy(bytes.begin() + begin, bytes.begin() + end, copy.begin() + begin);
  });
  return copy;
}

}  // namespace

void save(const Model& model, const std::filesystem::path& path, const Execution& execution) {
  Team::run(execution, 0, [&](const Team& team) {
    replace_file(path, [&](const Sink& sink) { tensors_of(model).write(sink, team); });
    return true;
  });
}

Array<std::byte> to_bytes(const Model& model, const Execution& execution) {
  return Team::run(execution, 0, [&](const Team& team) {
    const TensorWriter file = tensors_of(model);
    Array<std::byte> bytes(file.size());
    auto end = bytes.begin();
    file.write([&](auto part) { end = std::copy(part.begin(), part.end(), end); }, team);
    return bytes;
  });
}

Model load(const std::filesystem::path& path, Loading loading, const Execution& execution) try {
  const Shared<std::byte> file = map_file(path);
  if (loading == Loading::kCopied) return from_bytes(file, execution);
  return Team::run(execution, std::ssize(file) / 8,
                   [&](const Team& team) { return model_of(file, team); });
} catch (const ModelFileError& error) {
  throw ModelFileError(error.fault, path.string() + ": " + error.what());
}

Model from_bytes(std::span<const std::byte> bytes, const Execution& execution) {
  return Team::run(execution, std::ssize(bytes) / 8,
                   [&](const Team& team) { return model_of(copy_of(bytes, team), team); });
}

}  // namespace rankfold
