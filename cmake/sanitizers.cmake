# For working on tablecast itself, with clang. `./dev sanitize` and `./dev fuzz` set it.
set(TABLECAST_SANITIZE "" CACHE STRING "address (with undefined behaviour), fuzzer (those and libFuzzer) or thread")

if(TABLECAST_SANITIZE STREQUAL thread)
  set(flags -fsanitize=thread)
elseif(TABLECAST_SANITIZE MATCHES "^(address|fuzzer)$")
  # The check of virtual tables opens a pipe, so it faults sound code when no descriptor is left.
  set(flags -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
elseif(TABLECAST_SANITIZE)
  message(FATAL_ERROR "TABLECAST_SANITIZE is address, fuzzer or thread, and not ${TABLECAST_SANITIZE}.")
endif()

if(TABLECAST_SANITIZE)
  add_compile_options(${flags} -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizer_ignorelist.txt
    -gline-tables-only -fno-omit-frame-pointer)
  add_compile_definitions(TABLECAST_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(${flags})
endif()
