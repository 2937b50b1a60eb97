tablecast_add_layer(config
  SOURCES options.cpp options_toml.cpp
  USES messages
  LIBRARIES tomlplusplus::tomlplusplus)
