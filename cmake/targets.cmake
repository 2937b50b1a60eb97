function(tablecast_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # In a unity build the compiler takes every source for a header. It would overlook an unused
    # constant there, and object to a member whose type is local to the file.
    target_compile_options(${target} PRIVATE -Wunused-const-variable=2 -Wno-subobject-linkage)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 sees overlapping copies in any "text" + std::string.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  set_target_properties(${target} PROPERTIES
    COMPILE_WARNING_AS_ERROR ${TABLECAST_WARNINGS_AS_ERRORS})
endfunction()

# g++ holds back on inlining once a file passes 10,000 instructions, which a batch of ten soon does.
# That would add up to a tenth to the work of a read or a write. The higher limit is slower to compile,
# so it is only for code that runs for every entity.
function(tablecast_raise_inline_limit target)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=large-unit-insns=100000>)
endfunction()

# Defines tablecast_NAME for the current folder. It can include the headers of the layers that it
# USES, and of no others. Only its include/ folder is visible to users of the library.
function(tablecast_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES;LIBRARIES")
  set(target tablecast_${name})
  list(TRANSFORM layer_USES PREPEND tablecast_)

  add_library(${target} OBJECT ${layer_SOURCES})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_include_directories(${target} PUBLIC .)
  target_link_libraries(${target} PUBLIC ${layer_USES} ${layer_LIBRARIES})
  tablecast_set_warnings(${target})

  target_sources(tablecast PRIVATE $<TARGET_OBJECTS:${target}>)
  target_link_libraries(tablecast PRIVATE ${layer_LIBRARIES})
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(${target} PUBLIC include)
    target_include_directories(tablecast PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endif()
endfunction()

# Defines a program that links the library.
function(tablecast_add_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE tablecast::tablecast fmt::fmt)
  tablecast_set_warnings(${target})
endfunction()
