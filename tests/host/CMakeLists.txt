# An app that holds rankfold's source in a subdirectory.
cmake_minimum_required(VERSION 3.20...4.0)
project(host LANGUAGES CXX)

add_subdirectory(../.. rankfold)
add_subdirectory(../../cpp/examples app)
