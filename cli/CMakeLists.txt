tablecast_find_package(libcli11-dev CLI11 CONFIG)
tablecast_find_package(rapidjson-dev RapidJSON CONFIG)

tablecast_add_program(tablecast_cli
  command_line.cpp console.cpp context.cpp main.cpp stop_signal.cpp
  commands/entity.cpp commands/import.cpp commands/index.cpp commands/index_reports.cpp
  commands/layout.cpp commands/query.cpp commands/reports.cpp commands/serve.cpp commands/table.cpp
  commands/watch.cpp
  formats/csv_writer.cpp formats/duration_text.cpp formats/json_parser.cpp formats/json_writer.cpp
  formats/listing.cpp formats/section.cpp formats/shard_key_text.cpp formats/terminal_text.cpp
  import/bulk_writer.cpp import/entity_builder.cpp import/json_source.cpp import/text_file.cpp)
set_target_properties(tablecast_cli PROPERTIES OUTPUT_NAME tablecast)
target_compile_definitions(tablecast_cli PRIVATE TABLECAST_VERSION="${PROJECT_VERSION}")
target_include_directories(tablecast_cli PRIVATE .)
target_include_directories(tablecast_cli SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(tablecast_cli PRIVATE
  CLI11::CLI11 tablecast::cluster tablecast::gateway tablecast::utf8proc)

# It runs once, and optimising CLI11 would double the time that it takes to compile.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
