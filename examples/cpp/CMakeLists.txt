cmake_minimum_required(VERSION 3.21...4.0)
project(rademacher_example LANGUAGES CXX)

set(RADEMACHER_SOURCE "" CACHE PATH "Build the library from this checkout, instead of finding it")
if(RADEMACHER_SOURCE)
  add_subdirectory(${RADEMACHER_SOURCE} rademacher)
else()
  find_package(rademacher 0.2 CONFIG REQUIRED)
endif()

add_executable(example example.cpp)
target_link_libraries(example PRIVATE rademacher::rademacher)
