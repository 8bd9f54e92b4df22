// Between NumPy and the library's types.
#pragma once

#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <variant>

#include "rankfold/rankfold.h"

namespace rankfold::python {

namespace py = pybind11;

void bind_errors(py::module_& module);
void bind_data(py::module_& module);
void bind_models(py::module_& module);
void bind_lists(py::module_& module);
void bind_trainers(py::module_& module);
void bind_cluster(py::module_& module);

/// One Python class for the options of every model.
struct Options {
  AnyOptions any;
};

template <class T>
using Vector = py::array_t<T, py::array::c_style>;

template <class T>
std::span<const T> borrow(const Vector<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<const T> borrow(const std::optional<Vector<T>>& array) {
  return array ? borrow(*array) : std::span<const T>();
}

/// Integers, or the offsets, bytes and `numerals` flag of a PackedText.
using Text = std::tuple<Vector<std::int64_t>, Vector<std::uint8_t>, bool>;
using Ids = std::variant<Vector<std::int64_t>, Vector<std::int32_t>, Text>;

inline IdColumn borrow(const Ids& ids) {
  if (const auto* wide = std::get_if<0>(&ids)) return borrow(*wide);
  if (const auto* narrow = std::get_if<1>(&ids)) return borrow(*narrow);
  const auto& [offsets, bytes, numerals] = std::get<Text>(ids);
  return PackedText{borrow(offsets), reinterpret_cast<const char*>(bytes.data()), numerals};
}

template <class T>
using MaybeVector = std::optional<Vector<T>>;
/// Users and items, each with its codes if it has any; then ratings, times and weights.
using GivenColumns =
    std::tuple<std::pair<Ids, MaybeVector<Index>>, std::pair<Ids, MaybeVector<Index>>,
               MaybeVector<float>, MaybeVector<double>, MaybeVector<float>>;

inline Columns borrow(const GivenColumns& given) {
  const auto& [users, items, ratings, times, weights] = given;
  return {borrow(users.first), borrow(items.first),  borrow(ratings),     borrow(times),
          borrow(weights),     borrow(users.second), borrow(items.second)};
}

inline py::array read_only(py::array array) {
  array.attr("setflags")(py::arg("write") = false);
  return array;
}

/// A read-only array over memory that `owner` keeps alive.
template <class Values>
py::array view(const Values& values, py::handle owner) {
  return read_only(py::array(std::ssize(values), values.data(), owner));
}

template <class T>
py::array hand_over(Array<T> values) {
  auto owned = std::make_unique<Array<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* array) { delete static_cast<Array<T>*>(array); });
  const Array<T>& kept = *owned.release();
  return py::array(std::ssize(kept), kept.data(), owner);
}

/// Set on import, and in a forked child.
inline unsigned long main_thread_id = 0;

/// Runs call(execution) without the GIL. The main thread, which alone receives signals, takes the
/// GIL back now and then to look for Ctrl-C. Another might be killed for that at exit.
template <class Call>
auto run(std::optional<int> threads, const Call& call) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval(100);
  Clock::time_point next = Clock::now() + kInterval;
  Execution execution{threads};
  if (PyThread_get_thread_ident() == main_thread_id) {
    execution.poll = [&] {
      if (Clock::now() < next) return;
      const py::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      next = Clock::now() + kInterval;
    };
  }
  const py::gil_scoped_release released;
  return call(execution);
}

/// What Python does by default for pickle's protocols 0 and 1 makes pybind11 abort.
inline py::tuple reduce(const py::object& self) {
  return py::make_tuple(py::module_::import("copyreg").attr("__newobj__"),
                        py::make_tuple(py::type::of(self)), self.attr("__getstate__")());
}

template <class T, auto restore>
py::class_<T> picklable_class(py::module_& module, const char* name) {
  const auto state_of = [](const T& value) {
    const py::object bytes =
        hand_over(run({}, [&](const Execution& how) { return to_bytes(value, how); }));
    return py::make_tuple(bytes);
  };
  const auto from_state = [](const py::tuple& state) {
    const auto array = state[0].cast<Vector<std::uint8_t>>();
    return run({},
               [&](const Execution& how) { return restore(std::as_bytes(borrow(array)), how); });
  };
  return py::class_<T>(module, name)
      .def(py::pickle(+state_of, +from_state))
      .def("__reduce__", reduce);
}

}  // namespace rankfold::python
