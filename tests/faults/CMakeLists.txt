tablecast_find_for_cluster()

add_library(tablecast_fault_host STATIC host.cpp)
target_link_libraries(tablecast_fault_host
  PUBLIC tablecast_faulty_disk tablecast_example_support tablecast::cluster tablecast::gateway
  PRIVATE tablecast_internals)
target_include_directories(tablecast_fault_host PRIVATE ${PROJECT_SOURCE_DIR}/cluster)
target_compile_definitions(tablecast_fault_host PRIVATE HOST_PROGRAM="$<TARGET_FILE_DIR:tablecast_cli>/test-host")
tablecast_set_warnings(tablecast_fault_host)

tablecast_add_program(test-host host_main.cpp)
target_link_libraries(test-host PRIVATE tablecast_fault_host)

# The workloads and their checks, which the simulation runs too.
add_library(tablecast_workloads STATIC
  audit.cpp copies.cpp direct_client.cpp load.cpp register_history.cpp transaction_history.cpp
  trial.cpp
  workloads/administration.cpp workloads/appends.cpp workloads/invariants.cpp
  workloads/registers.cpp workloads/transactions.cpp)
target_include_directories(tablecast_workloads PUBLIC ..)
target_link_libraries(tablecast_workloads PUBLIC tablecast_example_support tablecast_internals)
target_compile_options(tablecast_workloads PRIVATE -Og)
tablecast_set_warnings(tablecast_workloads)

add_library(tablecast_fault_harness OBJECT
  fault.cpp faults_test.cpp flipped_bytes.cpp node_losses.cpp real_deployment.cpp relay.cpp
  rest_client.cpp scenario.cpp)
target_link_libraries(tablecast_fault_harness PUBLIC
  tablecast_fault_host tablecast_workloads tablecast_test_support CURL::libcurl OpenSSL::Crypto)
target_compile_options(tablecast_fault_harness PRIVATE -O0)
target_compile_definitions(tablecast_fault_harness PRIVATE
  CERTIFICATE_SCRIPT="${PROJECT_SOURCE_DIR}/config/make-certificates.sh")
tablecast_set_warnings(tablecast_fault_harness)

tablecast_add_test(faults SOURCES register_history_test.cpp transaction_history_test.cpp
  SUITES histories_are_judged transactions_are_judged embedded remote gateway cluster replicated)
target_link_libraries(test-faults PRIVATE tablecast_fault_harness)
add_dependencies(test-faults test-host)

# The harness again, linked to copies of four of the library's files in place of the originals.
tablecast_add_program(test-planted)
target_link_libraries(test-planted PRIVATE tablecast_fault_harness tablecast_test_support)

# The same for the nodes of a cluster.
tablecast_add_program(test-host-planted host_main.cpp)
target_link_libraries(test-host-planted PRIVATE tablecast_fault_host tablecast_internals)
target_include_directories(test-host-planted PRIVATE ..)
target_compile_options(test-host-planted PRIVATE -O0)
add_dependencies(test-planted test-host-planted)

# Adds to `program` a copy of the layer's `file` in which `sound` has become `buggy`. The test
# planted-NAME must then report a breach that matches `finding`. In `buggy`, is_planted() is true
# during this test only.
function(tablecast_plant_bug program name layer file sound buggy finding)
  set(original ${PROJECT_SOURCE_DIR}/${layer}/${file})
  file(READ ${original} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  string(REPLACE "is_planted()" "testing::is_planted(\"${name}\")" buggy "${buggy}")
  string(REPLACE "${sound}" "${buggy}" planted "${text}")
  if(planted STREQUAL text)
    message(FATAL_ERROR "To plant the bug ${name}, ${layer}/${file} must hold: ${sound}")
  endif()
  file(GENERATE OUTPUT ${name}.cpp CONTENT "#include \"faults/planted.hpp\"\n${planted}")
  target_sources(${program} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  # The linker can leave the original out only if it has an object file to itself.
  set_property(SOURCE ${original} TARGET_DIRECTORY tablecast_${layer}
    PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

  set_tests_properties(planted-${name} PROPERTIES ENVIRONMENT TABLECAST_PLANTED_BUG=${name}
    PASS_REGULAR_EXPRESSION "breach in cycle.*(${finding})")
endfunction()

foreach(bug early_acknowledgement no_generation_check dropped_log_entry unlocked_reads
    early_standby)
  add_test(NAME planted-${bug} COMMAND test-planted --run_test=planted/${bug})
endforeach()
tablecast_plant_bug(test-planted early_acknowledgement storage pool/pool.cpp
  "context_.durability == durability::synced"
  "context_.durability == durability::synced && !is_planted()"
  "is lost|stale read|back in time|did not expect|deleted|was current|feed|drifted|serializable")
tablecast_plant_bug(test-planted no_generation_check query table_reader.cpp
  "if (range->generation->has_ended()) continue;"
  "if (!is_planted() && range->generation->has_ended()) continue;"
  "has vanished|stale read|serializable")
tablecast_plant_bug(test-planted dropped_log_entry storage rows/write_draft.cpp
  "if (range_.rules.log && !replaced_.empty())"
  "if (range_.rules.log && !replaced_.empty() && !(is_planted() && stamp_.position.time_since_epoch().count() % 199 == 0))"
  "feed|drifted|is lost|damaged")
tablecast_plant_bug(test-planted unlocked_reads storage rows/slice_request.cpp
  "for (const row_write& row : request.rows) {"
  "for (const row_write& row : request.rows) {
     if (is_planted() && is_check(row.kind)) continue;"
  "not serializable")

# A standby that takes over serves what it has, and skips the rest of the log. That can have been any
# workload's write, or a step of a move, so whichever check comes first may find it.
string(JOIN "|" signs_of_skipped_writes
  "is lost" "stale read" "back in time" "did not expect" deleted "was current" feed drifted vanished
  differs damaged "cannot be restored" "sum to" half twice "one ring" "another write" "its drop"
  "has [0-9]+ entities" serializable "the name" refused)
tablecast_plant_bug(test-host-planted early_standby actors replica/replica_actor.cpp
  "kept = co_await fence_and_catch_up(log, set.epoch);"
  "if (is_planted()) {
     kept = co_await context_.workers.run([&] { return log->fence(set.epoch, false); });
   } else {
     kept = co_await fence_and_catch_up(log, set.epoch);
   }"
  "${signs_of_skipped_writes}")
