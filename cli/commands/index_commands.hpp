#pragma once

// The commands for indexes, views, the change feed and expiry, in the form of commands.hpp.

#include "commands/commands.hpp"

#include <tablecast/feed.hpp>
#include <tablecast/index.hpp>

#include <chrono>

namespace tablecast::cli {

/// Indexes and views share one set of names. Consumers have their own.
struct index_name_args {
  std::string table;
  std::string name;
};

struct index_create_args : index_name_args {
  index_options definition;
  std::string filter;
  bool may_replace = false;
};
void run(const context& shared, const index_create_args& args);

struct view_create_args : index_name_args {
  view_options definition;
  std::string filter;
  bool may_replace = false;
};
void run(const context& shared, const view_create_args& args);

struct index_list_args {
  std::string table;
  bool of_views = false;
  listing_format format = listing_format::table;
};
void run(const context& shared, const index_list_args& args);

struct index_drop_args : index_name_args {
  bool is_view = false;
};
void run(const context& shared, const index_drop_args& args);

struct index_rebuild_args : index_name_args {
  bool is_view = false;
};
void run(const context& shared, const index_rebuild_args& args);

struct index_verify_args : index_name_args {
  bool is_view = false;
};
void run(const context& shared, const index_verify_args& args);

struct view_show_args : index_name_args {
  view_query asked;
  listing_format format = listing_format::table;
};
void run(const context& shared, const view_show_args& args);

struct feed_enable_args {
  std::string table;
  std::chrono::milliseconds retention = std::chrono::hours(24);
};
void run(const context& shared, const feed_enable_args& args);

struct feed_disable_args {
  std::string table;
};
void run(const context& shared, const feed_disable_args& args);

struct consumer_add_args : index_name_args {
  consumer_options settings;
};
void run(const context& shared, const consumer_add_args& args);

struct consumer_list_args {
  std::string table;
  listing_format format = listing_format::table;
};
void run(const context& shared, const consumer_list_args& args);

struct consumer_drop_args : index_name_args {};
void run(const context& shared, const consumer_drop_args& args);

struct watch_args {
  std::string table;
  std::string token;
  std::string token_file;
  std::string consumer;
  bool from_now = false;
  bool no_follow = false;
};
void run(const context& shared, const watch_args& args);

struct expiry_args {
  std::string table;
  expiry_rule rule;
  bool is_confirmed = false;
};
void run(const context& shared, const expiry_args& args);

}  // namespace tablecast::cli
