tablecast_add_layer(actors
  SOURCES
    client/call.cpp client/callback_thread.cpp client/continuation.cpp client/engine.cpp
    client/page_builder.cpp client/store.cpp client/table.cpp client/table_reader.cpp
    partition/admission.cpp partition/partition_actor.cpp partition/partition_writer.cpp
    supervisor/node.cpp supervisor/range_map.cpp supervisor/supervisor.cpp
    support/worker_pool.cpp
  USES storage
  LIBRARIES tablecast::caf_core)
