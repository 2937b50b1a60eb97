tablecast_add_layer(config
  SOURCES access_list.cpp options.cpp options_toml.cpp units.cpp
  USES messages
  LIBRARIES tomlplusplus::tomlplusplus)
