#pragma once

// The requests that a `store_actor` answers; see <tablecast/caf.hpp>. Each means what the call of
// its name means on a `store` or a `table`, and has that call's default deadline. One sender's
// writes to a partition take effect in order.

#include <tablecast/store.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::messages {

// Tables.

struct create_table {
  static constexpr std::string_view name = "create_table";
  using result_type = std::string;  ///< The table's name.

  std::string table;
  table_options layout{};
};

/// Needs `privilege::administer` even if the table exists.
struct ensure_table {
  static constexpr std::string_view name = "ensure_table";
  using result_type = std::string;

  std::string table;
  table_options layout{};
};

struct open_table {
  static constexpr std::string_view name = "open_table";
  using result_type = std::string;  ///< The table's name as it was first spelt.

  std::string table;
};

struct list_tables {
  static constexpr std::string_view name = "list_tables";
  using result_type = std::vector<std::string>;
};

struct drop_table {
  static constexpr std::string_view name = "drop_table";
  using result_type = void;

  std::string table;
};

// Writes.

/// `insert`, `replace`, `merge`, `insert_or_replace`, `insert_or_merge` or `erase`.
struct write {
  static constexpr std::string_view name = "write";
  using result_type = etag;

  std::string table;
  write_kind kind = write_kind::insert;
  entity target;
};

struct commit {
  static constexpr std::string_view name = "commit";
  using result_type = etag;

  std::string table;
  transaction group;
};

/// As `commit<entity>`.
struct commit_returning {
  static constexpr std::string_view name = "commit_returning";
  using result_type = std::vector<std::optional<entity>>;

  std::string table;
  transaction group;
};

/// As `store::commit`.
struct store_commit {
  static constexpr std::string_view name = "store_commit";
  using result_type = std::vector<etag>;

  store_transaction whole;
};

struct update {
  static constexpr std::string_view name = "update";
  using result_type = entity;

  std::string table;
  entity_key key;
  patch changes;
};

struct erase_all {
  static constexpr std::string_view name = "erase_all";
  using result_type = std::uint64_t;

  std::string table;
  filter where;
};

struct rewrite {
  static constexpr std::string_view name = "rewrite";
  using result_type = std::uint64_t;

  std::string table;
  filter where;
  patch changes;
  std::uint64_t rate = rewrite_options().rate;
};

// Reads.

struct get {
  static constexpr std::string_view name = "get";
  using result_type = entity;

  std::string table;
  entity_key key;
};

struct get_view {
  static constexpr std::string_view name = "get_view";
  using result_type = entity_view;

  std::string table;
  entity_key key;
};

struct get_many {
  static constexpr std::string_view name = "get_many";
  using result_type = std::vector<std::optional<entity>>;

  std::string table;
  std::vector<entity_key> keys;
};

/// As `store::get_many`.
struct store_get_many {
  static constexpr std::string_view name = "store_get_many";
  using result_type = std::vector<std::optional<entity>>;

  std::vector<table_key> keys;
};

/// One page. An entity that was read with `select` has no `projection`: merge it, do not replace.
struct query {
  static constexpr std::string_view name = "query";
  using result_type = page<entity>;

  std::string table;
  filter where{};
  query_options options{};
};

struct count {
  static constexpr std::string_view name = "count";
  using result_type = std::uint64_t;

  std::string table;
  filter where{};
};

struct explain {
  static constexpr std::string_view name = "explain";
  using result_type = query_plan;

  std::string table;
  filter where{};
  query_options options{};
};

/// One page.
struct view {
  static constexpr std::string_view name = "view";
  using result_type = page<view_row>;

  std::string table;
  std::string view_name;
  view_query asked{};
};

struct read_changes {
  static constexpr std::string_view name = "read_changes";
  using result_type = change_page;

  std::string table;
  feed_query asked{};
};

// Indexes and views. From `drop_index` on, each serves both.

struct ensure_index {
  static constexpr std::string_view name = "ensure_index";
  using result_type = void;

  std::string table;
  std::string index;
  index_options definition;
};

struct create_index {
  static constexpr std::string_view name = "create_index";
  using result_type = void;

  std::string table;
  std::string index;
  index_options definition;
};

struct replace_index {
  static constexpr std::string_view name = "replace_index";
  using result_type = void;

  std::string table;
  std::string index;
  index_options definition;
};

struct ensure_view {
  static constexpr std::string_view name = "ensure_view";
  using result_type = void;

  std::string table;
  std::string view_name;
  view_options definition{};
};

struct create_view {
  static constexpr std::string_view name = "create_view";
  using result_type = void;

  std::string table;
  std::string view_name;
  view_options definition{};
};

struct replace_view {
  static constexpr std::string_view name = "replace_view";
  using result_type = void;

  std::string table;
  std::string view_name;
  view_options definition{};
};

struct drop_index {
  static constexpr std::string_view name = "drop_index";
  using result_type = void;

  std::string table;
  std::string index;
};

struct rebuild_index {
  static constexpr std::string_view name = "rebuild_index";
  using result_type = void;

  std::string table;
  std::string index;
};

struct verify_index {
  static constexpr std::string_view name = "verify_index";
  using result_type = index_check;

  std::string table;
  std::string index;
};

struct list_indexes {
  static constexpr std::string_view name = "list_indexes";
  using result_type = std::vector<index_info>;

  std::string table;
};

struct wait_for_index {
  static constexpr std::string_view name = "wait_for_index";
  using result_type = void;

  std::string table;
  std::string index;
  etag written{};
};

// The change feed and expiry.

struct enable_feed {
  static constexpr std::string_view name = "enable_feed";
  using result_type = void;

  std::string table;
  std::chrono::milliseconds retention = std::chrono::hours(24);
};

struct disable_feed {
  static constexpr std::string_view name = "disable_feed";
  using result_type = void;

  std::string table;
};

struct ensure_consumer {
  static constexpr std::string_view name = "ensure_consumer";
  using result_type = void;

  std::string table;
  std::string consumer;
  consumer_options settings{};
};

struct drop_consumer {
  static constexpr std::string_view name = "drop_consumer";
  using result_type = void;

  std::string table;
  std::string consumer;
};

struct list_consumers {
  static constexpr std::string_view name = "list_consumers";
  using result_type = std::vector<consumer_info>;

  std::string table;
};

struct set_expiry {
  static constexpr std::string_view name = "set_expiry";
  using result_type = void;

  std::string table;
  expiry_rule rule;
};

template <template <class...> class List>
using with_requests =
    List<create_table, ensure_table, open_table, list_tables, drop_table, write, commit,
         commit_returning, update, erase_all, rewrite, get, get_view, get_many, query, count,
         explain, view, read_changes, ensure_index, create_index, replace_index, ensure_view,
         create_view, replace_view, drop_index, rebuild_index, verify_index, list_indexes,
         wait_for_index, enable_feed, disable_feed, ensure_consumer, drop_consumer, list_consumers,
         set_expiry, store_commit, store_get_many>;

/// The store's own failures arrive in this. A `caf::error` means that the request or its reply was
/// lost, so a write may or may not have happened.
template <class Request>
struct reply : result<typename Request::result_type> {
  using request = Request;
  using outcome = result<typename Request::result_type>;
  static constexpr std::string_view name = Request::name;

  reply(outcome given = error(errc::unavailable, "no reply yet")) : outcome(std::move(given)) {}
};

// What goes over the network. Not part of the API.

template <class Request>
struct codec {
  static std::string encode(const Request& sent);
  static std::string encode(const reply<Request>& sent);
  static result<void> decode(std::string_view bytes, Request& received);
  static result<void> decode(std::string_view bytes, reply<Request>& received);
};

template <class T>
struct member_codec {
  static std::string encode(const T& sent);
  static result<void> decode(std::string_view bytes, T& received);
};

}  // namespace tablecast::messages
