tablecast_add_layer(api
  SOURCES
    admin.cpp change_all.cpp engine.cpp handlers.cpp loop_cursor.cpp store.cpp table.cpp
    table_rules.cpp update_queue.cpp
    destination.cpp local_link.cpp remote_store.cpp router.cpp
    call_table.cpp peer_access.cpp server.cpp server_log.cpp session.cpp session_actor.cpp
    store_actor.cpp write_queues.cpp
  USES actors)

# These are slow to compile, which an edit of the others should not wait for.
set_property(SOURCE call_table.cpp store_actor.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
