# find_package(tablecast [COMPONENTS caf cluster gateway]) gives tablecast::tablecast, and a target
# for each component.

include(${CMAKE_CURRENT_LIST_DIR}/finding.cmake)

macro(tablecast_lacks problem)
  set(tablecast_FOUND FALSE)
  set(tablecast_NOT_FOUND_MESSAGE "${problem}")
  return()
endmacro()

tablecast_find_for_library()
include(${CMAKE_CURRENT_LIST_DIR}/tablecast-targets.cmake)

foreach(tablecast_part IN LISTS tablecast_FIND_COMPONENTS)
  if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/${tablecast_part}-targets.cmake)
    cmake_language(CALL tablecast_find_for_${tablecast_part})
    include(${CMAKE_CURRENT_LIST_DIR}/${tablecast_part}-targets.cmake)
    set(tablecast_${tablecast_part}_FOUND TRUE)
  elseif(tablecast_FIND_REQUIRED_${tablecast_part})
    tablecast_lacks("This installation of tablecast has no component ${tablecast_part}.")
  endif()
endforeach()
