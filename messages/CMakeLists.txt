tablecast_add_layer(messages
  SOURCES
    archive.cpp codec.cpp datetime.cpp entity.cpp entity_view.cpp filter.cpp filter_check.cpp
    filter_lexer.cpp filter_match.cpp filter_members.cpp filter_parser.cpp json.cpp json_array.cpp
    json_value.cpp keys.cpp layout.cpp log.cpp operand_index.cpp patching.cpp platform.cpp query.cpp
    record.cpp requests.cpp result.cpp text.cpp validation.cpp value.cpp wire.cpp
  LIBRARIES Boost::headers $<BUILD_INTERFACE:cereal::cereal> fmt::fmt tablecast::utf8proc)
target_include_directories(tablecast_messages SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
tablecast_raise_inline_limit(tablecast_messages)
