#include "convert.h"

PYBIND11_MODULE(_core, module) {
  using namespace rankfold;
  namespace py = pybind11;

  python::main_thread_id =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
#ifndef _WIN32
  py::module_::import("os").attr("register_at_fork")(
      py::arg("after_in_child") =
          py::cpp_function([] { python::main_thread_id = PyThread_get_thread_ident(); }));
#endif

  module.attr("__version__") = RANKFOLD_VERSION;
  module.def("default_threads", default_threads);
  module.def("uses_openmp", uses_openmp);
  module.def("instruction_set", instruction_set);
  module.def("instruction_sets", instruction_sets);
  python::bind_errors(module);
  python::bind_data(module);
  python::bind_models(module);
  python::bind_lists(module);
  python::bind_trainers(module);
  python::bind_cluster(module);
}
