tablecast_find_for_cluster()

add_library(tablecast_cluster STATIC
  enrolment.cpp etcd.cpp etcd_catalog.cpp etcd_client.cpp etcd_coordinator.cpp
  etcd_http_client.cpp etcd_lease.cpp member.cpp)
# No other file needs the headers of libcurl and RapidJSON.
set_property(SOURCE etcd_client.cpp etcd_http_client.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
add_library(tablecast::cluster ALIAS tablecast_cluster)
set_target_properties(tablecast_cluster PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(tablecast_cluster
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE $<TARGET_PROPERTY:tablecast_api,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(tablecast_cluster SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(tablecast_cluster
  PUBLIC tablecast::tablecast
  PRIVATE $<BUILD_INTERFACE:cereal::cereal> CURL::libcurl fmt::fmt OpenSSL::Crypto Threads::Threads)
tablecast_set_warnings(tablecast_cluster)
