# A project of its own: copy this folder anywhere, and point CMAKE_PREFIX_PATH at an installed copy.
cmake_minimum_required(VERSION 3.20...4.0)
project(rankfold_example LANGUAGES CXX)

if(NOT TARGET rankfold::rankfold)
  find_package(rankfold REQUIRED)
endif()

add_executable(rankfold_example app.cpp)
target_link_libraries(rankfold_example PRIVATE rankfold::rankfold)
