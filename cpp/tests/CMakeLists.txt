add_executable(test_kernels test_kernels.cpp test_solver.cpp main.cpp)
add_executable(test_library test_library.cpp test_serving.cpp main.cpp)
add_executable(test_support test_support.cpp main.cpp)
foreach(name kernels library support)
  target_include_directories(test_${name} PRIVATE ../src)
  target_link_libraries(test_${name} PRIVATE rankfold::rankfold)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

# AVX-512's 16-lane code paths, split by the compiler into vectors that any processor has.
rankfold_add_kernels(test_kernels sixteen_lanes 16 -Wno-psabi)
