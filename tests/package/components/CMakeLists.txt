cmake_minimum_required(VERSION 3.25)
project(components LANGUAGES CXX)

find_package(tablecast 0.1 REQUIRED COMPONENTS caf cluster gateway)
add_executable(components main.cpp)
target_link_libraries(components PRIVATE tablecast::gateway tablecast::cluster)

add_executable(caf-application caf_application.cpp)
target_link_libraries(caf-application PRIVATE tablecast::caf)
