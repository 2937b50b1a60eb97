tablecast_add_layer(api
  SOURCES
    admin.cpp change_all.cpp engine.cpp handlers.cpp loop_cursor.cpp store.cpp table.cpp
    table_rules.cpp transact.cpp update_queue.cpp
    destination.cpp local_link.cpp remote_store.cpp router.cpp
    call_table.cpp peer_access.cpp server.cpp server_log.cpp session.cpp session_actor.cpp
    store_actor.cpp write_queues.cpp
    caf_messages.cpp caf_types.cpp forwarding_session.cpp subscription.cpp
  USES actors)

# These are slow to compile, which an edit of the others should not wait for.
set_property(SOURCE caf_messages.cpp call_table.cpp store_actor.cpp
  PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# It instantiates members of a class that table.cpp instantiates too, which one unit may not do.
set_property(SOURCE change_all.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# These must not see wire.hpp, whose `serialize` functions CAF would prefer to our `inspect`.
set_property(SOURCE caf_types.cpp subscription.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
