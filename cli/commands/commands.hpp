#pragma once

// A command is a struct of arguments, which command_line.cpp fills, and a `run` for that struct.
// `run` throws if the command fails, wholly or in part.

#include "formats/listing_format.hpp"

#include <tablecast/cluster.hpp>
#include <tablecast/gateway.hpp>
#include <tablecast/layout.hpp>
#include <tablecast/network.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::cli {

class context;

struct global_args {
  std::string store;
  std::optional<std::string> config;
  tls_options tls;
  bool read_only = false;
};

struct table_create_args {
  std::string name;
  table_options layout;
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
  std::optional<std::string> condition;
};
void run(const context& shared, const put_args& args);

struct delete_args {
  std::string table;

  /// It has one of these at least.
  std::optional<std::string> filter;
  std::optional<std::string> partition_key;

  /// Absent means the whole partition. Empty is a key like any other.
  std::optional<std::string> row_key;
  std::optional<std::string> condition;  ///< Only with a RowKey.
  bool is_confirmed = false;
};
void run(const context& shared, const delete_args& args);

struct query_args {
  std::string table;
  std::string filter;
  std::vector<std::string> select;
  std::vector<std::string> order_by;
  std::optional<std::uint64_t> top;
  bool count = false;
  bool explain = false;
  bool descending = false;
  std::string index;
  bool eventual = false;
  listing_format format = listing_format::table;
};
void run(const context& shared, const query_args& args);

struct range_list_args {
  std::string table;
  std::optional<std::uint32_t> shard;
  listing_format format = listing_format::table;
};
void run(const context& shared, const range_list_args& args);

struct range_args {
  std::string table;
  range_key key{""};
};

struct range_split_args : range_args {};
void run(const context& shared, const range_split_args& args);

struct range_merge_args : range_args {};
void run(const context& shared, const range_merge_args& args);

struct range_move_args : range_args {
  std::string pool;
};
void run(const context& shared, const range_move_args& args);

struct pool_add_args {
  pool_options settings;
  bool no_rebalance = false;
};
void run(const context& shared, const pool_add_args& args);

struct pool_list_args {
  listing_format format = listing_format::table;
};
void run(const context& shared, const pool_list_args& args);

struct pool_drain_args {
  std::string name;
  bool undo = false;
};
void run(const context& shared, const pool_drain_args& args);

struct pool_reserve_args {
  std::string name;
  bool undo = false;
};
void run(const context& shared, const pool_reserve_args& args);

struct pool_remove_args {
  std::string name;
};
void run(const context& shared, const pool_remove_args& args);

struct pool_relocate_args {
  std::string name;
  std::string directory;
};
void run(const context& shared, const pool_relocate_args& args);

struct pool_rebalance_args {};
void run(const context& shared, const pool_rebalance_args& args);

struct node_list_args {
  listing_format format = listing_format::table;
};
void run(const context& shared, const node_list_args& args);

struct node_drain_args {
  std::string name;
  bool undo = false;
};
void run(const context& shared, const node_drain_args& args);

struct node_remove_args {
  std::string name;
  removal_options settings;
  listing_format format = listing_format::table;
};
void run(const context& shared, const node_remove_args& args);

struct cluster_copies_args {
  std::optional<std::uint32_t> copies;  ///< Empty lists them.
  listing_format format = listing_format::table;
};
void run(const context& shared, const cluster_copies_args& args);

struct cluster_refound_args {};
void run(const context& shared, const cluster_refound_args& args);

struct map_list_args {
  listing_format format = listing_format::table;
};
void run(const context& shared, const map_list_args& args);

struct map_show_args {
  std::string map;
  listing_format format = listing_format::table;
};
void run(const context& shared, const map_show_args& args);

struct map_edit_args {
  std::string map;
  std::vector<std::string> shard_keys;

  /// Empty removes their entries.
  std::string pool;
};
void run(const context& shared, const map_edit_args& args);

struct map_default_args {
  std::string map;

  /// Empty removes the default.
  std::string pool;
};
void run(const context& shared, const map_default_args& args);

struct status_args {
  std::uint64_t events = 10;
  bool counts = false;
  listing_format format = listing_format::table;
};
void run(const context& shared, const status_args& args);

struct serve_args {
  /// With neither, the gateway serves at its default address.
  std::optional<std::string> http;
  std::optional<std::string> listen;
  std::vector<std::string> app_identifiers;

  /// By default any free port of loopback, unless peers' rights are limited.
  std::optional<std::string> status;
  bool no_status = false;
  log_level least_logged = log_level::info;
  gateway_options azure;
  /// Without etcd, the store is embedded.
  node_options node;
  std::optional<unsigned> idle_seconds;

  std::vector<std::string> tables;
  bool read_only = false;
  bool no_admin = false;

  /// These are for every server that they can apply to.
  std::vector<std::string> allowed_users;
  std::vector<std::string> allowed_directories;
  std::vector<std::string> allowed_hosts;
  std::filesystem::path access_file;

  std::filesystem::path status_token_file;
  bool status_tls = false;
};
void run(const context& shared, const serve_args& args);

}  // namespace tablecast::cli
