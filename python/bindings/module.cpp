#include <pybind11/stl/filesystem.h>

#include "convert.h"

PYBIND11_MODULE(_core, module) {
  namespace py = pybind11;
  using namespace rankfold;

  py::register_exception<DivergenceError>(module, "DivergenceError", PyExc_ValueError);
  py::register_exception<ModelFileError>(module, "ModelFileError", PyExc_ValueError);
  const py::handle value_error = PyExc_ValueError;
  py::register_exception<UnknownIdError>(module, "UnknownIdError",
                                         py::make_tuple(value_error, py::handle(PyExc_KeyError)))
      .attr("__str__") = value_error.attr("__str__");  // KeyError's would put it in quotes.

  // Its arguments are the row, the column and the problem, for Python to put in the user's terms.
  static const py::handle cell_error =
      py::exception<CellError>(module, "CellError", PyExc_ValueError).release();
  py::register_exception_translator([](std::exception_ptr thrown) {  // NOLINT(performance-*)
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const CellError& error) {
      py::set_error(cell_error, py::make_tuple(error.row, error.column, error.problem));
    } catch (const std::filesystem::filesystem_error& error) {
      const std::error_condition cause = error.code().default_error_condition();  // An errno.
      py::set_error(PyExc_OSError, py::make_tuple(cause.value(), cause.message(),
                                                  py::str(py::cast(error.path1()))));
    }
  });

  module.attr("__version__") = RANKFOLD_VERSION;
  module.def("default_threads", default_threads);
  module.def("uses_openmp", uses_openmp);
  module.def("instruction_set", instruction_set);
  module.def("instruction_sets", instruction_sets);
  python::bind_data(module);
  python::bind_models(module);
  python::bind_lists(module);
  python::bind_trainers(module);
}
