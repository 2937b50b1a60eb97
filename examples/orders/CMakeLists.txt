# A project of its own: copy this folder to start yours.
cmake_minimum_required(VERSION 3.25)
project(orders LANGUAGES CXX)

option(ORDERS_BUILD_TESTS "Build the unit tests, which need Boost.Test" ON)

if(NOT TARGET tablecast::tablecast)
  find_package(tablecast REQUIRED)
endif()
enable_testing()

add_library(orders STATIC loyalty.cpp order_service.cpp reports.cpp schema.cpp)
target_link_libraries(orders PUBLIC tablecast::tablecast)

add_executable(example-orders main.cpp)
target_link_libraries(example-orders PRIVATE orders)
add_test(NAME example-orders COMMAND example-orders --quick)

if(ORDERS_BUILD_TESTS)
  find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS unit_test_framework)
  add_executable(example-orders-tests tests.cpp)
  target_compile_definitions(example-orders-tests PRIVATE BOOST_TEST_DYN_LINK)
  target_link_libraries(example-orders-tests PRIVATE orders Boost::unit_test_framework)
  add_test(NAME example-orders-tests COMMAND example-orders-tests)
endif()
