tablecast_add_layer(network
  SOURCES
    basp.cpp connection_budget.cpp directory_guard.cpp endpoint.cpp link.cpp local_user.cpp
    socket_link.cpp tls.cpp transport.cpp
  USES runtime
  LIBRARIES OpenSSL::SSL tablecast::caf_core)

# It takes as long to compile as all the others, which an edit should not wait for.
set_property(SOURCE transport.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
