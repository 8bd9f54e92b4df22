// C++ exceptions as Python's.
#include <pybind11/stl/filesystem.h>

#include "convert.h"

namespace rankfold::python {
namespace {

template <class Error>
py::handle python_type;  // NOLINT(bugprone-throwing-static-initialization): a null pointer.

template <class Error>
void declare(py::module_& module, const char* name, py::handle base = PyExc_ValueError) {
  python_type<Error> = py::exception<Error>(module, name, base).release();
}

// A file's name need not be UTF-8.
void raise_as(py::handle type, const std::exception& error) {
  py::set_error(type, py::bytes(error.what()).attr("decode")("utf-8", "backslashreplace"));
}

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const CellError& error) {  // Python puts these three in the user's terms.
    py::set_error(python_type<CellError>, py::make_tuple(error.row, error.column, error.problem));
  } catch (const DivergenceError& error) {
    raise_as(python_type<DivergenceError>, error);
  } catch (const ModelFileError& error) {
    raise_as(python_type<ModelFileError>, error);
  } catch (const UnknownIdError& error) {
    raise_as(python_type<UnknownIdError>, error);
  } catch (const std::invalid_argument& error) {
    raise_as(PyExc_ValueError, error);
  } catch (const std::bad_alloc&) {
    py::set_error(PyExc_MemoryError, "rankfold ran out of memory");
  } catch (const std::filesystem::filesystem_error& error) {
    const std::error_condition cause = error.code().default_error_condition();  // An errno.
    py::set_error(PyExc_OSError,
                  py::make_tuple(cause.value(), cause.message(), py::str(py::cast(error.path1()))));
  }
}

}  // namespace

void bind_errors(py::module_& module) {
  const py::handle value_error = PyExc_ValueError;
  declare<CellError>(module, "CellError");
  declare<DivergenceError>(module, "DivergenceError");
  declare<ModelFileError>(module, "ModelFileError");
  declare<UnknownIdError>(module, "UnknownIdError",
                          py::make_tuple(value_error, py::handle(PyExc_KeyError)));
  // KeyError's would put it in quotes.
  python_type<UnknownIdError>.attr("__str__") = value_error.attr("__str__");
  py::register_local_exception_translator(translate);  // Other modules keep their own.
}

}  // namespace rankfold::python
