# A project of its own: copy this folder to start yours.
cmake_minimum_required(VERSION 3.25)
project(quickstart LANGUAGES CXX)

set(TABLECAST_GIT_URL "" CACHE STRING "Build tablecast from here, instead of finding it installed")

if(TABLECAST_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tablecast GIT_REPOSITORY ${TABLECAST_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tablecast)
else()
  find_package(tablecast REQUIRED)
endif()

add_executable(quickstart main.cpp)
target_link_libraries(quickstart PRIVATE tablecast::tablecast)
