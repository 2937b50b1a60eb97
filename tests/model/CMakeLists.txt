tablecast_add_test(model SOURCES
  followers.cpp generators.cpp history.cpp model_test.cpp races.cpp reshaping.cpp
  sharding_test.cpp)
