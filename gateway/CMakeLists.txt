tablecast_find_for_gateway()

foreach(type html css js)
  file(READ monitor/page.${type} page_${type})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS monitor/page.${type})
endforeach()
configure_file(monitor/page_files.hpp.in page_files.hpp @ONLY)

add_library(tablecast_gateway STATIC
  access_policies.cpp address.cpp authorization.cpp batch.cpp cors.cpp entities.cpp entity_json.cpp
  fault.cpp gateway.cpp http_server.cpp message.cpp multipart.cpp odata.cpp operation.cpp origin.cpp
  router.cpp secrets.cpp service_properties.cpp shared_access.cpp tables.cpp xml.cpp
  monitor/authentication.cpp monitor/documents.cpp monitor/monitor.cpp monitor/prometheus.cpp)
add_library(tablecast::gateway ALIAS tablecast_gateway)
set_target_properties(tablecast_gateway PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(tablecast_gateway
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
# It shares the listener's sockets, TLS and log.
target_include_directories(tablecast_gateway
  PRIVATE $<TARGET_PROPERTY:tablecast_api,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(tablecast_gateway SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(tablecast_gateway
  PUBLIC tablecast::tablecast
  PRIVATE Boost::url fmt::fmt OpenSSL::SSL prometheus-cpp::core pugixml::pugixml Threads::Threads)
tablecast_set_warnings(tablecast_gateway)
