// Which tensors make a model. lay_out() lists them once, for both directions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <type_traits>
#include <utility>

#include "data/numerals.h"
#include "io/disk.h"
#include "io/soundness.h"
#include "io/tensor_file.h"
#include "rankfold/errors.h"
#include "rankfold/file.h"

namespace rankfold {
namespace {

using std::string;

/// A flag or a choice is stored as a byte, up to this value.
constexpr bool last_of(bool /*kind*/) { return true; }
constexpr Init last_of(Init /*kind*/) { return Init::kSvd; }
constexpr Solver last_of(Solver /*kind*/) { return Solver::kExact; }
constexpr Confidence last_of(Confidence /*kind*/) { return Confidence::kLinear; }
constexpr Duplicates last_of(Duplicates /*kind*/) { return Duplicates::kError; }
constexpr FoldInRule::Target last_of(FoldInRule::Target /*kind*/) {
  return FoldInRule::Target::kPopularity;
}

template <class T>
concept Choice = std::is_enum_v<T> || std::same_as<T, bool>;
template <class T>
concept Scalar = std::is_enum_v<T> || std::is_arithmetic_v<T>;
template <Scalar T>
using Stored = std::conditional_t<Choice<T>, std::uint8_t, T>;

class Saver {
 public:
  explicit Saver(TensorWriter& file) : file_(file) {}

  template <Scalar T>
  void operator()(const string& name, T value) {
    file_.add<Stored<T>>(name, Array<Stored<T>>{static_cast<Stored<T>>(value)},
                         std::vector<std::int64_t>());
  }

  template <class T>
  void operator()(const string& name, const Shared<T>& values) {
    file_.add(name, values);
  }

  template <class T>
  bool holds(const string& /*name*/, const std::optional<T>& value) const {
    return value.has_value();
  }

  void factors(const string& name, const SharedFactors& factors, Index /*rows*/) {
    file_.add(name, factors);
  }

  void ids(const string& name, const IdMap& ids) {
    Array<std::int64_t> offsets{0};
    Array<std::uint8_t> bytes;
    for (const std::string_view text : ids.texts()) {
      bytes.insert(bytes.end(), text.begin(), text.end());
      offsets.push_back(std::ssize(bytes));
    }
    file_.add<std::int64_t>(name + ".integers", {ids.integers(), nullptr});
    file_.add<std::int64_t>(name + ".text_offsets", std::move(offsets));
    file_.add<std::uint8_t>(name + ".text_bytes", std::move(bytes));
    (*this)(name + ".given_as_text", ids.given_as_text());
  }

  template <class Score>
  void column(const string& name, const std::vector<Epoch>& history, Score Epoch::* score) {
    Array<double> values;
    for (const Epoch& epoch : history) {
      if (const std::optional<double> value = epoch.*score) values.push_back(*value);
    }
    file_.add<double>(name, std::move(values));
  }

 private:
  TensorWriter& file_;
};

class Loader {
 public:
  Loader(const TensorReader& file, const Team& team) : file_(file), team_(team) {}

  template <Scalar T>
  void operator()(const string& name, T& value) {
    const Stored<T> stored = file_.read<Stored<T>>(name, 0)[0];
    if constexpr (Choice<T>) require_intact(stored <= static_cast<int>(last_of(T{})), name);
    if constexpr (std::floating_point<T>) require_intact(!std::isnan(stored), name);
    value = std::bit_cast<T>(stored);
  }

  template <class T>
  void operator()(const string& name, Shared<T>& values) {
    values = file_.read<T>(name);
  }

  template <class T>
  bool holds(const string& name, std::optional<T>& value) const {
    value = file_.has(name) ? std::optional<T>(std::in_place) : std::nullopt;
    return value.has_value();
  }

  void factors(const string& name, SharedFactors& factors, Index rows) {
    factors = file_.read_factors(name, rows);
  }

  void ids(const string& name, IdMap& ids) {
    const auto integers = file_.read<std::int64_t>(name + ".integers");
    const auto offsets = file_.read<std::int64_t>(name + ".text_offsets");
    const auto bytes = file_.read<std::uint8_t>(name + ".text_bytes");
    bool given_as_text = false;
    (*this)(name + ".given_as_text", given_as_text);
    require_intact(are_offsets(offsets, std::ssize(bytes)), name);
    const PackedText packed{offsets, reinterpret_cast<const char*>(bytes.data())};
    std::vector<std::string_view> texts(packed.size());
    for (std::size_t k = 0; k < texts.size(); ++k) texts[k] = packed[k];

    const auto fits = [&](std::string_view text) {
      return !as_integer(text) && (given_as_text || is_numeral(text));
    };
    require_intact(is_rising(integers) && is_rising(texts) && std::ranges::all_of(texts, fits),
                   name);
    ids = IdMap(integers, texts, given_as_text, [&] { team_.poll(); });
  }

  template <class Score>
  void column(const string& name, std::vector<Epoch>& history, Score Epoch::* score) {
    const auto values = file_.read<double>(name);
    history.resize(std::max(history.size(), values.size()));
    require_intact(values.empty() || values.size() == history.size(), name);
    for (int k = 0; k < std::ssize(values); ++k) {
      history[k].number = k + 1;
      history[k].*score = values[k];
    }
  }

 private:
  const TensorReader& file_;
  const Team& team_;
};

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

// `file` is a Saver of a const Model, or a Loader of a blank one.
void lay_out(auto& file, auto& model) {
  file.ids("user_ids", model.user_ids);
  file.ids("item_ids", model.item_ids);
  file.factors("user_factors", model.users.factors, model.user_ids.size());
  file.factors("item_factors", model.items.factors, model.item_ids.size());
  file("user_biases", model.users.biases);
  file("item_biases", model.items.biases);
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
}

TensorWriter tensors_of(const Model& model) {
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
  require_sound(model, team);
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
