# For working on tablecast itself, with clang. `./dev sanitize` and `./dev fuzz` set it.
set(TABLECAST_SANITIZE "" CACHE STRING "address (with undefined behaviour and libFuzzer) or thread")

if(TABLECAST_SANITIZE)
  set(flags -fsanitize=${TABLECAST_SANITIZE})
  if(TABLECAST_SANITIZE STREQUAL address)
    list(APPEND flags -fsanitize=undefined -fno-sanitize-recover=all)
  endif()
  add_compile_options(${flags} -O1 -gline-tables-only -fno-omit-frame-pointer)
  add_compile_definitions(TABLECAST_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(${flags})
endif()

# RapidJSON 1.1 adds to a null pointer whenever it makes a stack.
function(tablecast_excuse_rapidjson)
  set_source_files_properties(
    messages/json_array.cpp messages/log.cpp gateway/entity_json.cpp gateway/monitor/documents.cpp
    cli/formats/json_parser.cpp cli/formats/json_writer.cpp
    DIRECTORY messages gateway cli PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endfunction()

if(TABLECAST_SANITIZE STREQUAL address)
  cmake_language(DEFER CALL tablecast_excuse_rapidjson)
endif()
