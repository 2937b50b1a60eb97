tablecast_add_test(cluster INTERNAL SOURCES
  backup_test.cpp chaos_test.cpp
  enrolment_test.cpp failure_test.cpp handover_test.cpp ledger.cpp process_cluster.cpp
  serving_test.cpp
  etcd_test.cpp metrics_test.cpp)
target_link_libraries(test-cluster PRIVATE tablecast::gateway)
add_dependencies(test-cluster tablecast_cli)
target_compile_definitions(test-cluster PRIVATE TABLECAST_PROGRAM="$<TARGET_FILE:tablecast_cli>")
target_compile_definitions(test-cluster PRIVATE
  CERTIFICATE_SCRIPT="${PROJECT_SOURCE_DIR}/config/make-certificates.sh")
