#include <algorithm>
#include <string>
#include <utility>

#include "effects/clock.h"
#include "io/disk.h"
#include "io/fields.h"
#include "io/layout.h"
#include "io/soundness.h"
#include "io/tensor_file.h"
#include "rankfold/errors.h"
#include "rankfold/file.h"
#include "serve/neighbours.h"
#include "support/require.h"

namespace rankfold {
namespace {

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
  if (model.time_effects) {
    for (Timeline* timeline : {&model.time_effects->users, &model.time_effects->items}) {
      for (TimeBins& bins : timeline->widths) bins.biases.columns = kLastBin + 1;
    }
  }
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

Array<std::byte> bytes_of(const TensorWriter& file, const Execution& execution) {
  return Team::run(execution, 0, [&](const Team& team) {
    Array<std::byte> bytes(file.size());
    auto end = bytes.begin();
    file.write([&](auto part) { end = std::copy(part.begin(), part.end(), end); }, team);
    return bytes;
  });
}

}  // namespace

void save(const Model& model, const std::filesystem::path& path, const Execution& execution) {
  Team::run(execution, 0, [&](const Team& team) {
    replace_file(path, [&](const Sink& sink) { tensors_of(model).write(sink, team); });
    return true;
  });
}

Array<std::byte> to_bytes(const Model& model, const Execution& execution) {
  return bytes_of(tensors_of(model), execution);
}

Array<std::byte> to_bytes(const Ratings& ratings, const Execution& execution) {
  TensorWriter file("ratings");
  Saver saver(file);
  lay_out_ratings(saver, ratings);
  return bytes_of(file, execution);
}

Model load(const std::filesystem::path& path, Loading loading, const Execution& execution) try {
  const Shared<std::byte> file = map_file(path);
  if (loading == Loading::kCopied) return from_bytes(file, execution);
  return Team::run(execution, std::ssize(file) / 8,
                   [&](const Team& team) { return model_of(file, team); });
} catch (const ModelFileError& error) {
  throw ModelFileError(error.fault, spell_path(path) + ": " + error.what());
}

Model from_bytes(std::span<const std::byte> bytes, const Execution& execution) {
  return Team::run(execution, std::ssize(bytes) / 8,
                   [&](const Team& team) { return model_of(copy_of(bytes, team), team); });
}

Ratings ratings_from_bytes(std::span<const std::byte> bytes, const Execution& execution) {
  return Team::run(execution, std::ssize(bytes) / 8, [&](const Team& team) {
    const TensorReader file(copy_of(bytes, team), team);
    Ratings ratings;
    Loader loader(file, team);
    lay_out_ratings(loader, ratings);
    ratings.by_user.columns = ratings.items.size();
    require_sound(ratings, team);
    return ratings;
  });
}

}  // namespace rankfold
