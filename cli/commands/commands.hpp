#pragma once

// A command is a struct of arguments, which command_line.cpp fills, and a `run` for that struct.
// `run` throws if the command fails, wholly or in part.

#include "formats/listing_format.hpp"
#include "import/key_rules.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::cli {

class context;

struct global_args {
  std::string store;
  std::optional<std::string> config;
};

struct table_create_args {
  std::string name;
  std::vector<std::string> split_points;
};
void run(const context& shared, const table_create_args& args);

struct table_list_args {
  listing_format format = listing_format::table;
};
void run(const context& shared, const table_list_args& args);

struct table_drop_args {
  std::string name;
};
void run(const context& shared, const table_drop_args& args);

struct get_args {
  std::string table;
  std::string partition_key;
  std::string row_key;
  listing_format format = listing_format::jsonl;
};
void run(const context& shared, const get_args& args);

struct put_args {
  std::string table;
  std::string json;
};
void run(const context& shared, const put_args& args);

struct delete_args {
  std::string table;
  std::string partition_key;

  /// Absent means the whole partition. Empty is a key like any other.
  std::optional<std::string> row_key;
};
void run(const context& shared, const delete_args& args);

struct query_args {
  std::string table;
  std::string filter;
  std::vector<std::string> select;
  std::optional<std::uint64_t> top;
  bool count = false;
  bool explain = false;
  bool descending = false;
  listing_format format = listing_format::table;
};
void run(const context& shared, const query_args& args);

struct import_args {
  std::string table;
  std::string file;
  key_rules keys;
};
void run(const context& shared, const import_args& args);

}  // namespace tablecast::cli
