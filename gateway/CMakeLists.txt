tablecast_find_package(libboost-url1.81-dev Boost 1.81 CONFIG COMPONENTS url)
tablecast_find_package(libpugixml-dev pugixml CONFIG)
tablecast_find_package(rapidjson-dev RapidJSON CONFIG)

add_library(tablecast_gateway
  access_policies.cpp address.cpp authorization.cpp batch.cpp cors.cpp entities.cpp entity_json.cpp
  fault.cpp http_server.cpp message.cpp multipart.cpp odata.cpp operation.cpp router.cpp
  service_properties.cpp shared_access.cpp tables.cpp xml.cpp)
add_library(tablecast::gateway ALIAS tablecast_gateway)
set_target_properties(tablecast_gateway PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(tablecast_gateway PUBLIC include PRIVATE .)
target_include_directories(tablecast_gateway SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(tablecast_gateway
  PUBLIC tablecast::tablecast
  PRIVATE Boost::url fmt::fmt OpenSSL::SSL pugixml::pugixml Threads::Threads)
tablecast_set_warnings(tablecast_gateway)
