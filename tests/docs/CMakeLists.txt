# Compiles the C++ in the README and the manual. Each page becomes one file, and its blocks become:
#
#   ```cpp program        a file of their own
#   ```cpp declarations   part of the page's file, outside any function
#   ```cpp                part of its one function, where each sees the names of those before it
#
# context.hpp declares what the pages take for granted.

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

function(tablecast_add_snippet name code)
  file(GENERATE OUTPUT ${name}.cpp CONTENT "${code}")
  target_sources(tablecast_docs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endfunction()

# A whole program has its own main, and must show every include that it needs.
function(tablecast_compile_alone)
  set_property(SOURCE ${ARGN} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

function(tablecast_add_page page)
  cmake_path(GET page STEM name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${page} rest)
  set(declarations "")
  set(statements "")
  set(closing "")
  while(rest MATCHES "```cpp ?([a-z]*)\n([^`]*(`[^`]+)*)```(.*)")
    set(kind "${CMAKE_MATCH_1}")
    set(code "${CMAKE_MATCH_2}")
    set(rest "${CMAKE_MATCH_4}")
    if(kind STREQUAL "program")
      string(MD5 digest "${code}")
      tablecast_add_snippet(${name}-${digest} "${code}")
      tablecast_compile_alone(${CMAKE_CURRENT_BINARY_DIR}/${name}-${digest}.cpp)
    elseif(kind STREQUAL "declarations")
      string(APPEND declarations "${code}")
    else()
      string(APPEND statements "{\n${code}")
      string(APPEND closing "}")
    endif()
  endwhile()
  if(NOT "${declarations}${statements}" STREQUAL "")
    tablecast_add_snippet(${name}
      "#include \"context.hpp\"\n${declarations}void ${name}_page() {\n${statements}${closing}}\n")
  endif()
endfunction()

add_library(tablecast_docs OBJECT EXCLUDE_FROM_ALL)
target_include_directories(tablecast_docs PRIVATE .)
target_link_libraries(tablecast_docs PRIVATE tablecast::cluster tablecast::gateway tablecast::rocksdb)
target_compile_options(tablecast_docs PRIVATE -O0 -Werror=unused-result)
foreach(page IN LISTS pages)
  tablecast_add_page(${page})
endforeach()

# These belong to projects of their own, and are here so that clang-tidy knows how to read them.
set(programs ../../cmake/rocksdb_has_lz4.cpp ../../examples/quickstart/main.cpp
  ../package/components/main.cpp ../package/components/caf_application.cpp)
target_sources(tablecast_docs PRIVATE ${programs})
tablecast_compile_alone(${programs})

add_test(NAME docs COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target tablecast_docs)
set_tests_properties(docs PROPERTIES RUN_SERIAL ON)
