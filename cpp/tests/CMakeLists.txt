add_executable(test_kernels test_kernels.cpp test_sampler.cpp test_solver.cpp)
add_executable(test_library test_library.cpp test_serving.cpp)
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
