# An app that names no build type would otherwise get kernels that are many times slower.
add_compile_options($<$<CONFIG:>:-O3>)

add_library(rankfold STATIC
  src/content/columns.cpp
  src/content/features.cpp
  src/content/items.cpp
  src/content/nearest.cpp
  src/content/regression.cpp
  src/content/text_level.cpp
  src/content/traits.cpp
  src/data/build_ratings.cpp
  src/data/content.cpp
  src/data/deal.cpp
  src/data/encode_ids.cpp
  src/data/id_map.cpp
  src/data/merge.cpp
  src/data/sparse.cpp
  src/data/split.cpp
  src/effects/bins.cpp
  src/effects/drift.cpp
  src/effects/priors.cpp
  src/io/disk.cpp
  src/io/header.cpp
  src/io/model_file.cpp
  src/io/soundness.cpp
  src/io/tensor_reader.cpp
  src/io/tensor_writer.cpp
  src/kernels/dispatch.cpp
  src/sample/chain.cpp
  src/sample/latents.cpp
  src/sample/mean.cpp
  src/serve/backlog.cpp
  src/serve/catalogue.cpp
  src/serve/checks.cpp
  src/serve/grow.cpp
  src/serve/neighbours.cpp
  src/serve/predict.cpp
  src/serve/ranker.cpp
  src/serve/ranking_metrics.cpp
  src/serve/recommend.cpp
  src/serve/search.cpp
  src/serve/similar.cpp
  src/serve/spread.cpp
  src/serve/timing.cpp
  src/serve/update.cpp
  src/serve/vectors.cpp
  src/serve/visitor.cpp
  src/solve/confidence.cpp
  src/solve/dense.cpp
  src/solve/fold_in.cpp
  src/solve/ridge.cpp
  src/solve/row_solver.cpp
  src/solve/side.cpp
  src/solve/summary.cpp
  src/solve/svd.cpp
  src/support/array.cpp
  src/support/cluster.cpp
  src/support/cuts.cpp
  src/support/host.cpp
  src/support/options.cpp
  src/support/team.cpp
  src/train/als.cpp
  src/train/alternation.cpp
  src/train/baseline.cpp
  src/train/bayesian.cpp
  src/train/biases.cpp
  src/train/bpr.cpp
  src/train/clustered.cpp
  src/train/content_based.cpp
  src/train/epochs.cpp
  src/train/events.cpp
  src/train/fit.cpp
  src/train/gradient_descent.cpp
  src/train/implicit_als.cpp
  src/train/knn.cpp
  src/train/popular.cpp
  src/train/ring.cpp
  src/train/sgd.cpp
  src/train/sgd_side.cpp
  src/train/slices.cpp
  src/train/start.cpp
  src/train/svdpp.cpp
  src/train/tiles.cpp
  src/train/two_level.cpp
  src/train/with_content.cpp
  src/train/wtmf.cpp)
add_library(rankfold::rankfold ALIAS rankfold)
target_compile_features(rankfold PUBLIC cxx_std_20)
target_include_directories(rankfold PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)

# Apart from the rest in a unity build, for the macros of the system's headers.
if(WIN32)
  set(os_source src/io/os_windows.cpp)
else()
  set(os_source src/io/os_posix.cpp)
endif()
target_sources(rankfold PRIVATE ${os_source})
set_source_files_properties(${os_source} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS NOMINMAX)

find_package(Threads REQUIRED)
target_link_libraries(rankfold PRIVATE Threads::Threads)
# On macOS and Windows, a second OpenMP runtime crashes beside the one that PyTorch brings.
if(RANKFOLD_OPENMP AND NOT APPLE AND NOT WIN32)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(rankfold PRIVATE OpenMP::OpenMP_CXX)
    set(uses_openmp ON)
  endif()
endif()

# Compiles the one kernel source into `target`, as the table `name`. Further arguments are flags.
function(rankfold_add_kernels target name lanes)
  set(objects rankfold_kernels_${name})
  add_library(${objects} OBJECT ${rankfold_SOURCE_DIR}/cpp/src/kernels/kernels.cpp)
  target_compile_features(${objects} PRIVATE cxx_std_20)
  target_include_directories(${objects} PRIVATE ${rankfold_SOURCE_DIR}/cpp/src)
  target_compile_definitions(${objects} PRIVATE RANKFOLD_TABLE=${name} RANKFOLD_LANES=${lanes})
  # The kernels are vectorised by hand; left to itself, GCC vectorises their addresses too.
  target_compile_options(${objects} PRIVATE -ffp-contract=fast -fno-math-errno -fno-tree-vectorize ${ARGN})
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # It aligns the stack to 16 bytes only, and then spills wider vectors with aligned moves.
    target_compile_options(${objects} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  set_target_properties(${objects} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
endfunction()

# On macOS, either processor builds for the other.
set(processor ${CMAKE_SYSTEM_PROCESSOR})
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
endif()
if(processor MATCHES "^(x86_64|AMD64|amd64)$")
  rankfold_add_kernels(rankfold sse2 4)
  rankfold_add_kernels(rankfold avx2 8 -mavx2 -mfma)
  rankfold_add_kernels(rankfold avx512 16 -mavx512f -mavx512vl -mfma)
elseif(processor MATCHES "^(aarch64|arm64|ARM64)$")
  rankfold_add_kernels(rankfold neon 4)
else()
  message(FATAL_ERROR "rankfold builds for either x86-64 or 64-bit Arm, not for ${processor}")
endif()

if(RANKFOLD_INSTALL)
  include(cmake/install.cmake)
endif()
if(is_top_level)
  add_subdirectory(examples EXCLUDE_FROM_ALL)
endif()
