tablecast_add_layer(actors
  SOURCES
    client/call.cpp client/callback_thread.cpp client/continuation.cpp
    partition/admission.cpp partition/partition_actor.cpp partition/partition_writer.cpp
    support/worker_pool.cpp
  USES storage
  LIBRARIES tablecast::caf_core)
