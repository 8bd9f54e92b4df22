#include <pybind11/native_enum.h>
#include <pybind11/stl/filesystem.h>

#include "convert.h"

namespace rankfold::python {
namespace {

py::array factors_of(py::handle side) {
  const SharedFactors& factors = side.cast<const Parameters&>().factors;
  const std::vector<py::ssize_t> shape{factors.rows(), factors.rank()};
  const std::vector<std::size_t> strides{factors.stride() * sizeof(float), sizeof(float)};
  return read_only(py::array(shape, strides, factors.row(0), side));
}

using OneId = std::variant<std::int64_t, std::string>;
using GivenPairs =
    std::variant<std::pair<OneId, OneId>, std::tuple<Ids, Ids, MaybeVector<double>>, Ratings>;

IdColumn column_of(const OneId& id) {
  return std::visit([](const auto& one) { return IdColumn(std::span(&one, 1)); }, id);
}

// Runs call(pairs, execution) on the Ratings, or on the columns as Pairs.
auto with_pairs(const GivenPairs& given, std::optional<int> threads, const auto& call) {
  const auto run_on = [&](const auto& pairs) {
    return run(threads, [&](const Execution& execution) { return call(pairs, execution); });
  };
  if (const auto* ratings = std::get_if<Ratings>(&given)) return run_on(*ratings);
  if (const auto* one = std::get_if<0>(&given))
    return run_on(Pairs{column_of(one->first), column_of(one->second)});
  const auto& [users, items, times] = std::get<1>(given);
  return run_on(Pairs{borrow(users), borrow(items), borrow(times)});
}

py::array predictions(const Model& model, const GivenPairs& given, Unknown unknown,
                      std::optional<int> threads) {
  return hand_over(with_pairs(given, threads, [&](const auto& pairs, const Execution& execution) {
    return predict(model, pairs, unknown, execution);
  }));
}

auto intervals(const Model& model, const GivenPairs& given, double level, Unknown unknown,
               std::optional<int> threads) {
  Intervals found = with_pairs(given, threads, [&](const auto& pairs, const Execution& execution) {
    return predict_interval(model, pairs, level, unknown, execution);
  });
  return std::pair(hand_over(std::move(found.lows)), hand_over(std::move(found.highs)));
}

// For each column: None if it has words, or else the means of its numbers.
auto feature_columns(const Model& model, bool of_users) {
  std::map<std::string, std::optional<std::vector<float>>> columns;
  const auto& level = of_users ? model.user_features : model.item_features;
  if (!level) return columns;
  for (const auto& [name, coding, knots] : level->columns) {
    auto& means = columns[name];
    if (!coding.words) means.emplace(coding.centres.begin(), coding.centres.end());
  }
  return columns;
}

py::dict score(const Model& model, const Ratings& test, std::optional<int> threads) {
  const Scores scores =
      run(threads, [&](const Execution& execution) { return evaluate(model, test, execution); });
  return py::dict(py::arg("rmse") = scores.rmse, py::arg("mae") = scores.mae,
                  py::arg("count") = scores.count, py::arg("cold") = scores.cold);
}

template <auto vectors_of>
py::array vectors(const Model& model, std::optional<int> threads) {
  return hand_over(
      run(threads, [&](const Execution& execution) { return vectors_of(model, execution); }));
}

auto updated(const Model& model, const Ratings& fresh, std::optional<int> threads) {
  UpdateResult result =
      run(threads, [&](const Execution& execution) { return update(model, fresh, execution); });
  return std::pair(std::move(result.model), result.replaced);
}

template <class Result, class Given, Result (*call)(const Model&, const Given&, const Execution&)>
Result with_content(const Model& model, const Given& content, std::optional<int> threads) {
  return run(threads, [&](const Execution& execution) { return call(model, content, execution); });
}

Model with_seen(Model model, const Ratings& seen) {
  model.ratings = seen;
  return model;
}

void save_file(Model model, const std::filesystem::path& path, bool with_ratings) {
  if (!with_ratings) model.ratings.reset();
  run({}, [&](const Execution& execution) { save(model, path, execution); });
}

Model load_file(const std::filesystem::path& path, bool mapped, std::optional<int> threads) {
  return run(threads, [&](const Execution& execution) {
    return load(path, mapped ? Loading::kMapped : Loading::kCopied, execution);
  });
}

}  // namespace

void bind_models(py::module_& module) {
  py::native_enum<Unknown>(module, "Unknown", "enum.Enum")
      .value("fallback", Unknown::kFallback)
      .value("error", Unknown::kError)
      .finalize();

  py::class_<Epoch>(module, "Epoch")
      .def_readonly("number", &Epoch::number)
      .def_readonly("loss", &Epoch::loss)
      .def_readonly("train_rmse", &Epoch::train_rmse)
      .def_readonly("validation_rmse", &Epoch::validation_rmse)
      .def_readonly("validation_ndcg", &Epoch::validation_ndcg);

  py::class_<Parameters>(module, "Parameters")
      .def_property_readonly("factors", factors_of)
      .def_property_readonly("biases", [](py::handle self) {
        return view(self.cast<const Parameters&>().biases, self);
      });

  picklable_class<Model, from_bytes>(module, "Model")
      .def_readonly("user_ids", &Model::user_ids)
      .def_readonly("item_ids", &Model::item_ids)
      .def_readonly("users", &Model::users)
      .def_readonly("items", &Model::items)
      .def_property_readonly("options", [](const Model& model) { return Options{model.options}; })
      .def_property_readonly("ratings", [](const Model& model) { return model.ratings; })
      .def_readonly("predicts_ratings", &Model::predicts_ratings)
      .def_readonly("mean", &Model::mean)
      .def_readonly("history", &Model::history)
      .def_property_readonly("has_times",
                             [](const Model& model) { return model.time_effects.has_value(); })
      .def_property_readonly("is_ordinal",
                             [](const Model& model) { return model.ordinal.has_value(); })
      .def_property_readonly("noise", usual_noise)
      .def("feature_columns", feature_columns)
      .def("predict", predictions)
      .def("predict_interval", intervals)
      .def("check_errors_apply", check_errors_apply)
      .def("evaluate", score)
      .def("user_vectors", vectors<user_vectors>)
      .def("item_vectors", vectors<item_vectors>)
      .def("update", updated)
      .def("with_seen", with_seen)
      .def("add_items", with_content<Model, Content, add_items>)
      .def("add_item_features", with_content<Model, Features, add_items>)
      .def("add_user_features", with_content<Model, Features, add_users>)
      .def("describe", with_content<Parameters, Content, describe>)
      .def("save", save_file);
  module.def("load", load_file);
}

}  // namespace rankfold::python
