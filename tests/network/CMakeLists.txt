tablecast_add_program(test-peer peer.cpp)
target_compile_options(test-peer PRIVATE -O0)

tablecast_add_test(network INTERNAL SOURCES
  access_test.cpp caf_test.cpp closing_test.cpp connection_test.cpp failure_test.cpp guard_test.cpp
  peers.cpp protocol_test.cpp subscription_test.cpp tls_test.cpp
  audit_test.cpp certificate_rights_test.cpp directories_test.cpp local_user_test.cpp
  node_access_test.cpp waiting_test.cpp)
add_dependencies(test-network test-peer)
target_link_libraries(test-network PRIVATE
  OpenSSL::Crypto tablecast::caf tablecast::gateway tablecast_rig)
target_compile_definitions(test-network PRIVATE
  PEER_PROGRAM="$<TARGET_FILE:test-peer>"
  CERTIFICATE_SCRIPT="${PROJECT_SOURCE_DIR}/config/make-certificates.sh")
