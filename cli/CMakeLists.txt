tablecast_find_package(libcli11-dev CLI11 2.1 CONFIG)
tablecast_find_library(libcsv-dev csv 3.0 csv.h "CSV_M[A-Z]+OR")

tablecast_add_program(tablecast_cli
  command_line.cpp console.cpp context.cpp files.cpp main.cpp stop_signal.cpp
  commands/commit.cpp commands/entity.cpp commands/export.cpp commands/import.cpp commands/index.cpp
  commands/index_reports.cpp commands/layout.cpp commands/query.cpp commands/reports.cpp
  commands/expiry.cpp commands/property_notes.cpp commands/serve.cpp commands/table.cpp
  commands/entity_text.cpp commands/maintenance.cpp commands/update.cpp commands/watch.cpp
  export/entity_writer.cpp signal_cleanup.cpp
  formats/cell.cpp formats/csv_writer.cpp formats/json_parser.cpp
  formats/json_writer.cpp formats/listing.cpp formats/section.cpp formats/shard_key_text.cpp
  formats/terminal_text.cpp
  import/bulk_writer.cpp import/column_plan.cpp import/column_profile.cpp import/csv_layout.cpp
  import/csv_parser.cpp import/csv_source.cpp import/entity_builder.cpp import/exported_keys.cpp
  import/headings.cpp import/json_source.cpp import/quoting_profile.cpp import/row_source.cpp
  import/spellings.cpp import/text_file.cpp import/trailing_zeros.cpp)
set_target_properties(tablecast_cli PROPERTIES OUTPUT_NAME tablecast)
target_compile_definitions(tablecast_cli PRIVATE TABLECAST_VERSION="${PROJECT_VERSION}")
target_include_directories(tablecast_cli PRIVATE .)
target_include_directories(tablecast_cli SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(tablecast_cli PRIVATE
  CLI11::CLI11 tablecast::cluster tablecast::csv tablecast::gateway tablecast::utf8proc)

# It runs once, and optimising CLI11 would double the time that it takes to compile.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
