add_library(tablecast_example_support STATIC
  support/bulk_insert.cpp support/example.cpp support/movies.cpp support/scratch_directory.cpp)
target_include_directories(tablecast_example_support PUBLIC .)
target_link_libraries(tablecast_example_support PUBLIC tablecast::tablecast fmt::fmt)
tablecast_set_warnings(tablecast_example_support)

# Defines example-NAME from NAME.cpp. An example checks its own results, so it is also a test.
function(tablecast_add_example name)
  tablecast_add_program(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE tablecast_example_support)
  add_test(NAME example-${name} COMMAND example-${name})
  set_tests_properties(example-${name} PROPERTIES TIMEOUT 300)
endfunction()

tablecast_add_example(films)

add_test(NAME example-films-files
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/films_test.sh $<TARGET_FILE:example-films>)
set_tests_properties(example-films-files PROPERTIES TIMEOUT 300)
