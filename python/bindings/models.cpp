#include <pybind11/native_enum.h>

#include "convert.h"

namespace rankfold::python {
namespace {

py::array factors_of(py::handle side) {
  const Factors& factors = side.cast<const Side&>().factors;
  const std::vector<py::ssize_t> shape{factors.rows(), factors.rank()};
  const std::vector<std::size_t> strides{factors.stride() * sizeof(float), sizeof(float)};
  return read_only(py::array(shape, strides, factors.row(0), side));
}

py::array predict_ids(const Model& model, const Ids& users, const Ids& items, Unknown unknown,
                      std::optional<int> threads) {
  const IdColumn user_ids = borrow(users);
  const IdColumn item_ids = borrow(items);
  return hand_over(run(threads, [&](const Execution& execution) {
    return predict(model, user_ids, item_ids, unknown, execution);
  }));
}

py::array predict_pairs(const Model& model, const Ratings& pairs, Unknown unknown,
                        std::optional<int> threads) {
  return hand_over(run(threads, [&](const Execution& execution) {
    return predict(model, pairs, unknown, execution);
  }));
}

py::dict score(const Model& model, const Ratings& test, std::optional<int> threads) {
  const Scores scores =
      run(threads, [&](const Execution& execution) { return evaluate(model, test, execution); });
  return py::dict(py::arg("rmse") = scores.rmse, py::arg("mae") = scores.mae,
                  py::arg("count") = scores.count, py::arg("cold") = scores.cold);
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

  py::class_<Side>(module, "Side")
      .def_property_readonly("factors", factors_of)
      .def_property_readonly(
          "biases", [](py::handle self) { return view(self.cast<const Side&>().biases, self); });

  py::class_<Model>(module, "Model")
      .def_readonly("user_ids", &Model::user_ids)
      .def_readonly("item_ids", &Model::item_ids)
      .def_readonly("users", &Model::users)
      .def_readonly("items", &Model::items)
      .def_readonly("predicts_ratings", &Model::predicts_ratings)
      .def_readonly("mean", &Model::mean)
      .def_readonly("history", &Model::history)
      .def("predict_ids", predict_ids)
      .def("predict_pairs", predict_pairs)
      .def("evaluate", score);
}

}  // namespace rankfold::python
