foreach(name kernels library support)
  add_executable(test_${name} test_${name}.cpp main.cpp)
  target_include_directories(test_${name} PRIVATE ../src)
  target_link_libraries(test_${name} PRIVATE rankfold::rankfold)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

# AVX-512's 16-lane code paths, split by the compiler into vectors that any processor has.
rankfold_add_kernels(test_kernels sixteen_lanes 16 -Wno-psabi)
