find_package(Python 3.15 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS
  cluster.cpp data.cpp errors.cpp lists.cpp models.cpp module.cpp trainers.cpp)
target_link_libraries(_core PRIVATE rankfold::rankfold)
target_compile_definitions(_core PRIVATE RANKFOLD_VERSION="${PROJECT_VERSION}")
if(MINGW)
  target_link_options(_core PRIVATE -static) # Users have no MinGW runtime.
elseif(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # What is linked in of libstdc++ stays private: mixed with the copy that pandas loads, it crashes.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core DESTINATION rankfold)
