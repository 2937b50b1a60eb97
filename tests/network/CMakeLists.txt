tablecast_find_library(libcaf-dev caf_io caf/io/middleman.hpp)
tablecast_find_library(libcaf-dev caf_openssl caf/openssl/manager.hpp)

tablecast_add_program(test-peer peer.cpp)
target_compile_options(test-peer PRIVATE -O0)

tablecast_add_test(network INTERNAL SOURCES
  access_test.cpp caf_test.cpp closing_test.cpp connection_test.cpp failure_test.cpp guard_test.cpp
  peers.cpp protocol_test.cpp tls_test.cpp)
add_dependencies(test-network test-peer)
target_link_libraries(test-network PRIVATE
  tablecast::caf_openssl tablecast::caf_io tablecast::caf_core)
set_property(SOURCE peers.cpp tls_test.cpp PROPERTY COMPILE_DEFINITIONS
  PEER_PROGRAM="$<TARGET_FILE:test-peer>"
  CERTIFICATE_SCRIPT="${PROJECT_SOURCE_DIR}/config/make-certificates.sh")
