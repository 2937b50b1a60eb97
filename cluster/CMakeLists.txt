tablecast_find_for_cluster()
# It has only headers, so a program that links the installed library does not need it.
tablecast_find_headers(libprotozero-dev protozero 1.7 protozero/version.hpp
  "PROTOZERO_VERSION_(MAJOR|MINOR|PATCH)")

add_library(tablecast_cluster STATIC
  enrolment.cpp etcd.cpp etcd_catalog.cpp etcd_channel.cpp etcd_client.cpp etcd_coordinator.cpp
  etcd_lease.cpp etcd_log.cpp etcd_log_store.cpp etcd_transfer.cpp member.cpp sealed_record.cpp)
# No other file needs the headers of libcurl and protozero.
set_property(SOURCE etcd_channel.cpp etcd_client.cpp etcd_transfer.cpp
  PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
add_library(tablecast::cluster ALIAS tablecast_cluster)
set_target_properties(tablecast_cluster PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(tablecast_cluster
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE $<TARGET_PROPERTY:tablecast_api,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(tablecast_cluster SYSTEM PRIVATE ${TABLECAST_protozero_INCLUDE_DIR})
target_link_libraries(tablecast_cluster
  PUBLIC tablecast::tablecast
  PRIVATE $<BUILD_INTERFACE:cereal::cereal> CURL::libcurl fmt::fmt OpenSSL::Crypto Threads::Threads
    tablecast::zstd)
tablecast_set_warnings(tablecast_cluster)
