# For a library that is not installed, add -DCMAKE_INCLUDE_PATH=.../engine/include -DCMAKE_LIBRARY_PATH=.../build
cmake_minimum_required(VERSION 3.18)
project(tuner CXX)

find_path(APOLUNE_INCLUDE apolune.h REQUIRED)
find_library(APOLUNE_LIBRARY apolune REQUIRED)

add_executable(tuner tuner.cpp)
target_compile_features(tuner PRIVATE cxx_std_17)
target_include_directories(tuner PRIVATE ${APOLUNE_INCLUDE})
target_link_libraries(tuner PRIVATE ${APOLUNE_LIBRARY})
