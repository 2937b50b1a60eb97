tablecast_find_library(libcsv-dev csv 3.0 csv.h "CSV_M[A-Z]+OR")

add_library(tablecast_example_support STATIC
  support/background_load.cpp support/books.cpp support/bulk_insert.cpp support/child_process.cpp
  support/etcd_cluster.cpp support/etcd_process.cpp support/example.cpp support/heat_map.cpp
  support/loopback_socket.cpp support/movies.cpp support/scratch_directory.cpp)
target_include_directories(tablecast_example_support PUBLIC .)
# The films are read with the library's own JSON parser, which is not a part of its API.
target_include_directories(tablecast_example_support PRIVATE ${PROJECT_SOURCE_DIR}/messages)
target_include_directories(tablecast_example_support SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(tablecast_example_support
  PUBLIC tablecast::tablecast fmt::fmt PRIVATE tablecast::csv)
tablecast_set_warnings(tablecast_example_support)

# It stands apart so that the demo need not wait for the cluster's library.
add_library(tablecast_server_process STATIC support/server_process.cpp)
target_link_libraries(tablecast_server_process PUBLIC tablecast_example_support tablecast::cluster)
tablecast_set_warnings(tablecast_server_process)

# Defines example-NAME from NAME.cpp. An example checks its own results, so it is also a test.
function(tablecast_add_example name)
  tablecast_add_program(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE tablecast_example_support)
  add_test(NAME example-${name} COMMAND example-${name} --quick)
endfunction()

tablecast_add_example(books)
tablecast_add_example(customers)
tablecast_add_example(films)
tablecast_add_example(hotspot)
tablecast_add_example(remote)
tablecast_add_example(sharding)
tablecast_add_example(shop)
target_link_libraries(example-remote PRIVATE tablecast_server_process tablecast::caf)

# It is a project of its own, which knows nothing of this build's functions.
set(ORDERS_BUILD_TESTS ${TABLECAST_BUILD_TESTS})
add_subdirectory(orders)
foreach(target orders example-orders example-orders-tests)
  if(TARGET ${target})
    tablecast_set_warnings(${target})
    # Its speed does not matter, and Asio's coroutines are slow to optimise.
    target_compile_options(${target} PRIVATE -O0)
  endif()
endforeach()

foreach(name books films)
  add_test(NAME example-${name}-files
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh $<TARGET_FILE:example-${name}>)
endforeach()

add_test(NAME example-books-goodbooks
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/books_test.sh $<TARGET_FILE:example-books>
          ${PROJECT_SOURCE_DIR}/../shared/data/books.csv)
set_tests_properties(example-books-goodbooks PROPERTIES SKIP_RETURN_CODE 77)
