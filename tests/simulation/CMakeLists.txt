# The sanitizers do not follow fibers, and replace the same functions as disk.cpp.
if(TABLECAST_SANITIZE)
  return()
endif()

add_library(tablecast_simulation OBJECT
  actor_driver.cpp call_stack.cpp connections.cpp coroutine_waits.cpp disasters.cpp disk.cpp
  etcd_server.cpp
  etcd_state.cpp fiber_context.cpp machine.cpp main.cpp nemesis.cpp scheduler.cpp
  simulated_cluster.cpp workers.cpp world.cpp)
target_link_libraries(tablecast_simulation PUBLIC tablecast_workloads tablecast_faulty_disk
  tablecast::cluster tablecast::caf_core tablecast::rocksdb ${CMAKE_DL_LIBS})
target_include_directories(tablecast_simulation PUBLIC ${PROJECT_SOURCE_DIR}/cluster)
target_compile_options(tablecast_simulation PRIVATE -O1)
set_target_properties(tablecast_simulation PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
set_property(SOURCE actor_driver.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
tablecast_set_warnings(tablecast_simulation)

# So that the report of a hang can name the coroutines that wait, at no cost to the store.
set(suspend _ZN9tablecast6detail9readiness13await_suspendENSt7__n486116coroutine_handleIvEE)
set(resume _ZN9tablecast6detail9readiness12await_resumeEv)
target_compile_definitions(tablecast_simulation
  PRIVATE AWAIT_SUSPEND="${suspend}" AWAIT_RESUME="${resume}")
target_link_options(tablecast_simulation INTERFACE LINKER:--wrap=${suspend},--wrap=${resume})

foreach(program test-simulation test-simulation-planted)
  tablecast_add_program(${program})
  target_link_libraries(${program} PRIVATE tablecast_simulation)
  target_compile_options(${program} PRIVATE -O0)
endforeach()

set(run_seeds ${CMAKE_CURRENT_SOURCE_DIR}/run_seeds.sh)
add_test(NAME simulation-seeds COMMAND ${run_seeds} $<TARGET_FILE:test-simulation> 60 0)
add_test(NAME simulation-replay
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/replay.sh $<TARGET_FILE:test-simulation>)
add_test(NAME soak-simulation COMMAND ${run_seeds} $<TARGET_FILE:test-simulation> 0 100000
  CONFIGURATIONS Soak)
set_tests_properties(soak-simulation PROPERTIES TIMEOUT 14400 ENVIRONMENT JOBS=2 PROCESSORS 2)

foreach(bug index_drop_deadlock no_term_check forgotten_commit)
  add_test(NAME planted-${bug} COMMAND ${run_seeds} $<TARGET_FILE:test-simulation-planted> 300 0)
endforeach()

# The drop waits for the index actors to stop while it has the turn to write the catalog, which one
# of them may be waiting for. A node that is stuck so stores no failover. It cannot close either,
# and then does not open again.
tablecast_plant_bug(test-simulation-planted index_drop_deadlock actors supervisor/index_definitions.cpp
  "return catalog_.change_table(table, [this, index]"
  "if (is_planted()) {
     const range_locks::handle turn = co_await catalog_.pause();
     co_await runner_.pause();
     runner_.resume();
   }
   co_await catalog_.change_table(table, [this, index]"
  "hangs|after the faults|after a node was|does not open")
tablecast_plant_bug(test-simulation-planted no_term_check cluster etcd_catalog.cpp
  "{keys::term, encode(term)},
                                        {keys::supervisor, node_.name},"
  "is_planted() ? expected : etcd::condition{keys::term, encode(term)},
   is_planted() ? expected : etcd::condition{keys::supervisor, node_.name},"
  "is not the supervisor")

# An intent that asks what became of its transaction is always told to go away.
tablecast_plant_bug(test-simulation-planted forgotten_commit actors transaction/resolver.cpp
  "co_return is_committed ?"
  "co_return is_committed && !is_planted() ?"
  "sum to|serializable|the name|refused")
