# What `cmake --install` gives: the headers, the library, and find_package(rankfold).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rankfold)

install(TARGETS rankfold EXPORT rankfoldTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/rankfold TYPE INCLUDE)
install(EXPORT rankfoldTargets NAMESPACE rankfold:: DESTINATION ${package_dir})

configure_package_config_file(cmake/rankfoldConfig.cmake.in rankfoldConfig.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(rankfoldConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  ${CMAKE_CURRENT_BINARY_DIR}/rankfoldConfig.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/rankfoldConfigVersion.cmake
  DESTINATION ${package_dir})
