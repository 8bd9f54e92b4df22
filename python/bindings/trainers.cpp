#include <pybind11/native_enum.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <string>

#include "convert.h"

namespace rankfold::python {
namespace {

/// One option, of any type.
struct Slot {
  std::string_view name;
  void* value;
  py::object (*get)(const void* value);
  void (*set)(void* value, py::handle given);

  template <class T>
  static Slot of(std::string_view name, T& value) {
    return {name, &value, [](const void* own) { return py::cast(*static_cast<const T*>(own)); },
            [](void* own, py::handle given) { *static_cast<T*>(own) = given.cast<T>(); }};
  }
};

Slot slot_of(Options& options, const std::string& name) {
  std::array<Slot, 64> slots{};
  auto end = slots.begin();
  const auto add = [&](std::string_view each, auto& value) { *end++ = Slot::of(each, value); };
  std::visit([&](auto& chosen) { for_each_option(chosen, add); }, options.any);
  const auto found = std::ranges::find(slots.begin(), end, name, &Slot::name);
  if (found == end) throw py::attribute_error(name);
  return *found;
}

py::object get_option(Options& options, const std::string& name) {
  const Slot slot = slot_of(options, name);
  return slot.get(slot.value);
}

void set_option(Options& options, const std::string& name, py::handle given) {
  const Slot slot = slot_of(options, name);
  slot.set(slot.value, given);
}

void start_from(Options& options, const Vector<float>& users, const Vector<float>& items) {
  const auto set = [&]<class Chosen>(Chosen& chosen) {
    if constexpr (std::derived_from<Chosen, FactorOptions>) {
      chosen.init = Init::kGiven;
      chosen.user_start.assign(users.data(), users.data() + users.size());
      chosen.item_start.assign(items.data(), items.data() + items.size());
    }
  };
  std::visit(set, options.any);
}

Model train(const Options& options, const Ratings* ratings, const Ratings* validation,
            const Content* content, const Features& user_features, const Features& item_features,
            const std::function<void(const Epoch&)>& on_epoch, std::optional<int> threads) {
  return run(threads, [&](const Execution& execution) {
    return fit(ratings != nullptr ? *ratings : Ratings(), options.any,
               FitContext{execution, validation, on_epoch, content, user_features, item_features});
  });
}

}  // namespace

void bind_trainers(py::module_& module) {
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

  py::native_enum<TwoLevelMethod>(module, "TwoLevelMethod", "enum.Enum")
      .value("ridge", TwoLevelMethod::kRidge)
      .value("neighbours", TwoLevelMethod::kNeighbours)
      .finalize();

  py::native_enum<Likelihood>(module, "Likelihood", "enum.Enum")
      .value("auto", Likelihood::kAuto)
      .value("normal", Likelihood::kNormal)
      .value("ordinal", Likelihood::kOrdinal)
      .finalize();

  py::class_<Options>(module, "Options")
      .def(py::init([](std::string_view name) { return Options{options_named(name).value()}; }))
      .def_property_readonly("name", [](const Options& options) { return name_of(options.any); })
      .def("get", get_option)
      .def("set", set_option)
      .def("start_from", start_from)
      .def("validate", [](const Options& options) { validate(options.any); })
      .def("fit", train);
}

}  // namespace rankfold::python
