tablecast_add_layer(runtime
  SOURCES
    admission.cpp call.cpp call_meter.cpp callback_thread.cpp executor.cpp fork.cpp future.cpp
    heap_trimmer.cpp logger.cpp thread_pool.cpp
  USES config
  LIBRARIES Threads::Threads)
set_property(SOURCE thread_pool.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
