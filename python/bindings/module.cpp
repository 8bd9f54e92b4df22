#include "convert.h"

PYBIND11_MODULE(_core, module) {
  using namespace rankfold;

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
