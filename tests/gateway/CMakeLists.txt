if(NOT TARGET tablecast_cli)
  return()
endif()

# These need python3-azure, and `npm ci` in node/. `./dev test` sees to both.
set(TABLECAST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has azure-data-tables")

function(tablecast_add_gateway_test name directory)
  add_test(NAME gateway-${name} COMMAND ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${directory})
  set_tests_properties(gateway-${name} PROPERTIES
    ENVIRONMENT TABLECAST=$<TARGET_FILE:tablecast_cli>)
endfunction()

file(GLOB modules CONFIGURE_DEPENDS python/test_*.py)
foreach(path IN LISTS modules)
  cmake_path(GET path STEM module)
  string(REGEX REPLACE "^test_" "" name ${module})
  tablecast_add_gateway_test(${name} python ${TABLECAST_PYTHON} -B -m unittest ${module})
endforeach()

# AddressSanitizer holds back 256 MiB of freed memory, which would count as the server's.
set_property(TEST gateway-resources APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=16)

tablecast_add_gateway_test(node node node --test sdk.test.js)
