cmake_minimum_required(VERSION 3.20...4.0)
project(rankfold VERSION 0.1.0 LANGUAGES CXX)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(RANKFOLD_BENCH "Build the C++ side of the benchmarks" OFF)
option(RANKFOLD_INSTALL "Install the C++ library" ${is_top_level})
option(RANKFOLD_OPENMP "Use OpenMP if the compiler has it; otherwise plain threads" ON)
option(RANKFOLD_PYTHON "Build the Python extension" OFF)
option(RANKFOLD_TESTS "Build the C++ tests" OFF)

if(MSVC)
  message(FATAL_ERROR "rankfold's kernels need GCC or Clang. On Windows, install a wheel, "
                      "or build with MinGW-w64 as docs/installing.md says.")
endif()

if(is_top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0) # In a unity build, a target is one unit.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-Wall -Wextra)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-subobject-linkage) # It takes the included sources for headers.
endif()

add_subdirectory(cpp)
if(RANKFOLD_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(RANKFOLD_BENCH)
  add_executable(bench_driver bench/operations/driver.cpp)
  target_link_libraries(bench_driver PRIVATE rankfold::rankfold)
endif()
if(RANKFOLD_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
