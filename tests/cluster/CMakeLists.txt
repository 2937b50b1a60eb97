tablecast_add_test(cluster INTERNAL SOURCES
  backup_test.cpp chaos_test.cpp check_test.cpp coordinator_test.cpp enrolment_test.cpp
  etcd_quorum_test.cpp etcd_test.cpp etcd_trouble_test.cpp failure_test.cpp fencing_test.cpp
  format_1_test.cpp handover_test.cpp ledger.cpp log_etcd_test.cpp metrics_test.cpp
  node_removal_test.cpp ports_test.cpp process_cluster.cpp reference_test.cpp replication_test.cpp
  serving_test.cpp shared_log_test.cpp stall_test.cpp)
# These take as long as all the rest, so they run beside it.
set(replicated replication,node_removal,etcd_of_the_logs)
add_test(NAME cluster-replicated COMMAND test-cluster --log_level=message --run_test=${replicated})
set_tests_properties(cluster PROPERTIES ENVIRONMENT BOOST_TEST_RUN_FILTERS=!${replicated})
target_link_libraries(test-cluster PRIVATE tablecast::gateway tablecast_faulty_disk
  tablecast_workloads)
add_dependencies(test-cluster tablecast_cli)
target_compile_definitions(test-cluster PRIVATE TABLECAST_PROGRAM="$<TARGET_FILE:tablecast_cli>")
target_compile_definitions(test-cluster PRIVATE
  CLUSTER_SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/format-1-cluster.tar.gz"
  CERTIFICATE_SCRIPT="${PROJECT_SOURCE_DIR}/config/make-certificates.sh")
