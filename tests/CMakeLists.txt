tablecast_find_package(libboost-test1.81-dev Boost 1.81 CONFIG COMPONENTS unit_test_framework)

add_library(tablecast_test_support OBJECT
  support/main.cpp support/store_under_test.cpp support/testing.cpp)
target_include_directories(tablecast_test_support PUBLIC .)
target_compile_definitions(tablecast_test_support PUBLIC BOOST_TEST_DYN_LINK)
target_link_libraries(tablecast_test_support PUBLIC tablecast_example_support Boost::unit_test_framework)
tablecast_set_warnings(tablecast_test_support)

# Defines the program test-NAME, and a CTest entry that runs it. With INTERNAL, it can include the
# library's private headers.
function(tablecast_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "INTERNAL" "" "SOURCES")
  tablecast_add_program(test-${name} ${test_SOURCES})
  target_link_libraries(test-${name} PRIVATE tablecast_test_support)
  if(test_INTERNAL)
    target_include_directories(test-${name} PRIVATE
      $<TARGET_PROPERTY:tablecast_actors,INTERFACE_INCLUDE_DIRECTORIES>)
  endif()
  # Optimising the tests themselves would double the time that they take to compile.
  target_compile_options(test-${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND test-${name} --log_level=message)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

add_subdirectory(unit)
add_subdirectory(api)
add_subdirectory(model)
add_subdirectory(runtime)
add_subdirectory(network)
add_subdirectory(cluster)
add_subdirectory(cli)
add_subdirectory(gateway)
