add_executable(test_kernels test_kernels.cpp test_sampler.cpp test_solver.cpp)
add_executable(test_library test_cluster.cpp test_library.cpp test_serving.cpp)
add_executable(test_support test_support.cpp)
add_library(test_main OBJECT main.cpp)
target_include_directories(test_main PUBLIC ../src)
target_link_libraries(test_main PUBLIC rankfold::rankfold)
foreach(name kernels library support)
  target_link_libraries(test_${name} PRIVATE test_main)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

# AVX-512's 16-lane code paths, split by the compiler into vectors that any processor has.
rankfold_add_kernels(test_kernels sixteen_lanes 16 -Wno-psabi)

add_library(every_model OBJECT every_model.cpp)
target_link_libraries(every_model PUBLIC rankfold::rankfold)
target_link_libraries(test_library PRIVATE every_model)

# It links with Clang alone, so it is built only when asked for: see .ci/sanitize.
add_executable(fuzz_model_file EXCLUDE_FROM_ALL fuzz_model_file.cpp)
target_include_directories(fuzz_model_file PRIVATE ../src)
target_link_libraries(fuzz_model_file PRIVATE every_model)
target_link_options(fuzz_model_file PRIVATE -fsanitize=fuzzer)
