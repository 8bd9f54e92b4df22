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

void bind_choices(py::module_& module) {
  py::native_enum<Init>(module, "Init", "enum.Enum")
      .value("normal", Init::kNormal)
      .value("uniform", Init::kUniform)
      .value("svd", Init::kSvd)
      .finalize();

  py::native_enum<Solver>(module, "Solver", "enum.Enum")
      .value("cg", Solver::kConjugateGradient)
      .value("exact", Solver::kExact)
      .finalize();

  py::native_enum<Confidence>(module, "Confidence", "enum.Enum")
      .value("log", Confidence::kLog)
      .value("linear", Confidence::kLinear)
      .finalize();
}

void bind_shared_options(py::module_& module) {
  py::class_<CommonOptions>(module, "CommonOptions").def_readwrite("seed", &CommonOptions::seed);

  py::class_<EpochOptions, CommonOptions>(module, "EpochOptions")
      .def_readwrite("epochs", &EpochOptions::epochs)
      .def_readwrite("tol", &EpochOptions::tol)
      .def_readwrite("patience", &EpochOptions::patience)
      .def_readwrite("reg", &EpochOptions::reg);

  py::class_<RatingOptions, EpochOptions>(module, "RatingOptions")
      .def_readwrite("reg_user_bias", &RatingOptions::reg_user_bias)
      .def_readwrite("reg_item_bias", &RatingOptions::reg_item_bias)
      .def_readwrite("clip", &RatingOptions::clip);

  py::class_<FactorOptions, RatingOptions>(module, "FactorOptions")
      .def_readwrite("rank", &FactorOptions::rank)
      .def_readwrite("biases", &FactorOptions::biases)
      .def_readwrite("reg_user", &FactorOptions::reg_user)
      .def_readwrite("reg_item", &FactorOptions::reg_item)
      .def_readwrite("init", &FactorOptions::init)
      .def("start_from",
           [](FactorOptions& options, const Vector<float>& users, const Vector<float>& items) {
             options.init = Init::kGiven;
             options.user_start.assign(users.data(), users.data() + users.size());
             options.item_start.assign(items.data(), items.data() + items.size());
           });

  py::class_<DescentOptions, FactorOptions>(module, "DescentOptions")
      .def_readwrite("learning_rate", &DescentOptions::learning_rate)
      .def_readwrite("learning_rate_user", &DescentOptions::learning_rate_user)
      .def_readwrite("learning_rate_item", &DescentOptions::learning_rate_item);
}

}  // namespace

void bind_trainers(py::module_& module) {
  bind_choices(module);
  bind_shared_options(module);

  bind_trainer<BaselineOptions, RatingOptions>(module, "BaselineOptions");
  bind_trainer<GradientDescentOptions, DescentOptions>(module, "GradientDescentOptions");
  bind_trainer<SgdOptions, DescentOptions>(module, "SgdOptions")
      .def_readwrite("blocks", &SgdOptions::blocks);
  bind_trainer<AlsOptions, FactorOptions>(module, "AlsOptions")
      .def_readwrite("solver", &AlsOptions::solver)
      .def_readwrite("steps", &AlsOptions::steps)
      .def_readwrite("nonnegative", &AlsOptions::nonnegative);

  bind_trainer<PopularOptions, CommonOptions>(module, "PopularOptions");
  bind_trainer<ImplicitAlsOptions, EpochOptions>(module, "ImplicitAlsOptions")
      .def_readwrite("rank", &ImplicitAlsOptions::rank)
      .def_readwrite("alpha", &ImplicitAlsOptions::alpha)
      .def_readwrite("confidence", &ImplicitAlsOptions::confidence)
      .def_readwrite("solver", &ImplicitAlsOptions::solver)
      .def_readwrite("steps", &ImplicitAlsOptions::steps);
  bind_trainer<BprOptions, EpochOptions>(module, "BprOptions")
      .def_readwrite("rank", &BprOptions::rank)
      .def_readwrite("biases", &BprOptions::biases)
      .def_readwrite("learning_rate", &BprOptions::learning_rate)
      .def_readwrite("blocks", &BprOptions::blocks);
}

}  // namespace rankfold::python
