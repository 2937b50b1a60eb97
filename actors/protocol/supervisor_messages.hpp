#pragma once

// The messages of the supervisor actor. Most carry out the call of the API that has their name, and
// the public headers have their contracts. Those without `traits` come only from its own node.

#include <tablecast/backup.hpp>

#include "protocol/message.hpp"
#include "rows/table_record.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// The first message. Finishes what earlier supervisors left, and starts the index actors.
struct take_office {
  using reply = void;
};

struct record_event {
  using reply = void;
  static constexpr message_traits traits{"supervisor.event", need::confirmation,
                                         std::chrono::seconds(2)};
  event happened;

  void serialize(auto& archive) { archive(happened); }
};

struct list_events {
  using reply = std::vector<event>;
  std::uint64_t after = 0;
};

/// From the last survey.
struct get_balancing_advice {
  using reply = std::vector<advice>;
};

struct back_up {
  using reply = backup_info;
  std::string directory;
  backup_options settings;
};

using supervisor_messages =
    handles<take_office, record_event, list_events, get_balancing_advice, back_up>;

// Tables.

struct create_table {
  using reply = std::string;  ///< The name.
  std::string table;
  table_options layout;
};

struct drop_table {
  using reply = void;
  std::string table;
};

/// Gives the key's suffix a shard that takes writes. The reply is a sequence of the catalog that
/// has it.
struct add_shard {
  using reply = std::uint64_t;
  static constexpr message_traits traits{"supervisor.add_shard", need::definitions,
                                         std::chrono::seconds(30)};
  table_id table = 0;
  std::string partition_key;

  void serialize(auto& archive) { archive(table, partition_key); }
};

struct annotate {
  using reply = void;
  std::string table;
  std::string name;
  std::string text;
};

using table_messages = handles<create_table, drop_table, add_shard, annotate>;

// Indexes and views.

struct ensure_index {
  using reply = void;
  std::string table;
  std::string name;
  index_options definition;
  bool is_view = false;
};

struct create_index {
  using reply = void;
  std::string table;
  std::string name;
  index_options definition;
  bool is_view = false;
};

struct replace_index {
  using reply = void;
  std::string table;
  std::string name;
  index_options definition;
  bool is_view = false;
};

struct drop_index {
  using reply = void;
  std::string table;
  std::string name;
};

struct rebuild_index {
  using reply = void;
  std::string table;
  std::string name;
};

/// From an index actor, once all that it wrote up to there is synced.
struct store_progress {
  using reply = void;
  table_id table = 0;
  index_record index;
  index_progress progress;
};

using index_messages =
    handles<ensure_index, create_index, replace_index, drop_index, rebuild_index, store_progress>;

// Feeds.

struct set_feed {
  using reply = void;
  std::string table;
  std::optional<std::chrono::milliseconds> retention{};
};

struct ensure_consumer {
  using reply = void;
  std::string table;
  std::string name;
  consumer_options settings;
};

struct drop_consumer {
  using reply = void;
  std::string table;
  std::string name;
};

/// Copies the consumers' positions from the pools to the catalog.
struct store_consumer_positions {
  using reply = void;
};

/// Lets the indexes catch up, for a moment at most, and stores their progress and the feeds'
/// horizons.
struct release_logs {
  using reply = void;
};

using feed_messages =
    handles<set_feed, ensure_consumer, drop_consumer, store_consumer_positions, release_logs>;

// Expiry.

struct set_expiry {
  using reply = void;
  std::string table;
  expiry_rule rule;
};

/// Deletes the table's expired entities. The reply is the share of its entities that are kept.
struct sweep_expired {
  using reply = double;
  table_id table = 0;
};

using expiry_messages = handles<set_expiry, sweep_expired>;

// Pools and lookup maps.

struct add_pool {
  using reply = void;
  pool_options settings;
};

/// Gives an embedded store's pools the settings that it is opened with.
struct configure_pools {
  using reply = void;
  std::vector<pool_options> pools;
};

struct reserve_pool {
  using reply = void;
  std::string name;
  bool reserved = true;
};

struct drain_pool {
  using reply = void;
  std::string name;
  bool drained = true;
};

struct remove_pool {
  using reply = void;
  std::string name;
};

struct rebalance {
  using reply = void;
};

struct assign_keys {
  using reply = void;
  std::string map;
  std::vector<assignment> edits;
};

struct assign_default {
  using reply = void;
  std::string map;
  std::string pool;
};

using layout_messages = handles<add_pool, configure_pools, reserve_pool, drain_pool, remove_pool,
                                rebalance, assign_keys, assign_default>;

// Nodes, and their replicas.

struct set_copies {
  using reply = void;
  std::uint32_t copies = 1;
};

/// From a node that is about to stop. The reply comes once its pools have other leaders, as far as
/// they can.
struct review_replicas {
  using reply = void;
  static constexpr message_traits traits{"supervisor.review", need::confirmation,
                                         std::chrono::seconds(3)};

  void serialize(auto& /*archive*/) {}
};

struct drain_node {
  using reply = void;
  std::string name;
  bool drained = true;
};

struct remove_node {
  using reply = std::vector<lost_range>;
  std::string name;
  removal_options settings;
};

using node_messages = handles<set_copies, review_replicas, drain_node, remove_node>;

}  // namespace tablecast
