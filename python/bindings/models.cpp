#include <pybind11/functional.h>
#include <pybind11/native_enum.h>

#include "convert.h"

namespace rankfold::python {
namespace {

template <class Options, class Base>
auto bind_trainer(py::module_& module, const char* name) {
  const auto train = [](const Options& options, const Ratings& ratings, const Ratings* validation,
                        const std::function<void(const Epoch&)>& on_epoch,
                        std::optional<int> threads) {
    return run(threads, [&](const Execution& execution) {
      return fit(ratings, options, FitContext{execution, validation, on_epoch});
    });
  };
  return py::class_<Options, Base>(module, name)
      .def(py::init())
      .def("validate", [](const Options& options) { validate(options); })
      .def("fit", train);
}

void bind_options(py::module_& module) {
  py::native_enum<Init>(module, "Init", "enum.Enum")
      .value("normal", Init::kNormal)
      .value("uniform", Init::kUniform)
      .value("svd", Init::kSvd)
      .finalize();

  py::class_<CommonOptions>(module, "CommonOptions")
      .def_readwrite("epochs", &CommonOptions::epochs)
      .def_readwrite("tol", &CommonOptions::tol)
      .def_readwrite("patience", &CommonOptions::patience)
      .def_readwrite("reg", &CommonOptions::reg)
      .def_readwrite("reg_user_bias", &CommonOptions::reg_user_bias)
      .def_readwrite("reg_item_bias", &CommonOptions::reg_item_bias)
      .def_readwrite("clip", &CommonOptions::clip)
      .def_readwrite("seed", &CommonOptions::seed);

  py::class_<FactorOptions, CommonOptions>(module, "FactorOptions")
      .def_readwrite("rank", &FactorOptions::rank)
      .def_readwrite("biases", &FactorOptions::biases)
      .def_readwrite("reg_user", &FactorOptions::reg_user)
      .def_readwrite("reg_item", &FactorOptions::reg_item)
      .def_readwrite("learning_rate", &FactorOptions::learning_rate)
      .def_readwrite("learning_rate_user", &FactorOptions::learning_rate_user)
      .def_readwrite("learning_rate_item", &FactorOptions::learning_rate_item)
      .def_readwrite("init", &FactorOptions::init)
      .def("start_from",
           [](FactorOptions& options, const Vector<float>& users, const Vector<float>& items) {
             options.init = Init::kGiven;
             options.user_start.assign(users.data(), users.data() + users.size());
             options.item_start.assign(items.data(), items.data() + items.size());
           });

  bind_trainer<BaselineOptions, CommonOptions>(module, "BaselineOptions");
  bind_trainer<GradientDescentOptions, FactorOptions>(module, "GradientDescentOptions");
  bind_trainer<SgdOptions, FactorOptions>(module, "SgdOptions")
      .def_readwrite("blocks", &SgdOptions::blocks);
}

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
      .def_readonly("validation_rmse", &Epoch::validation_rmse);

  py::class_<Side>(module, "Side")
      .def_property_readonly("factors", factors_of)
      .def_property_readonly(
          "biases", [](py::handle self) { return view(self.cast<const Side&>().biases, self); });

  py::class_<Model>(module, "Model")
      .def_readonly("user_ids", &Model::user_ids)
      .def_readonly("item_ids", &Model::item_ids)
      .def_readonly("users", &Model::users)
      .def_readonly("items", &Model::items)
      .def_readonly("mean", &Model::mean)
      .def_readonly("history", &Model::history)
      .def("predict_ids", predict_ids)
      .def("predict_pairs", predict_pairs)
      .def("evaluate", score);

  bind_options(module);
}

}  // namespace rankfold::python
