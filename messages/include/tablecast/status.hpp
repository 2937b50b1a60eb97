#pragma once

#include <tablecast/feed.hpp>
#include <tablecast/index.hpp>
#include <tablecast/layout.hpp>
#include <tablecast/value.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// What a range or a pool holds and has done since the store was opened.
struct usage {
  /// An estimate, after compression. Deleted rows count until their files are compacted.
  std::uint64_t stored_bytes = 0;

  /// Entities written or returned. A scan counts as at least one.
  std::uint64_t operations = 0;
  std::uint64_t written_bytes = 0;

  /// Over the supervisor's last interval.
  double operations_per_second = 0;

  /// Writes that have been accepted and not yet answered.
  std::uint64_t queued_bytes = 0;
};

struct range_info {
  std::uint32_t shard = 0;
  std::string start;               ///< The least PartitionKey that it can hold.
  std::optional<std::string> end;  ///< The next range's start. Empty for the last of its shard.
  std::string pool;
  bool is_pinned = false;  ///< Whether a lookup map decides its pool.

  /// Counted from its last split or merge.
  tablecast::usage usage;
};

struct pool_info {
  std::string name;
  std::filesystem::path directory;
  std::uint64_t capacity = 0;
  bool is_reserved = false;
  bool is_drained = false;  ///< It takes no ranges, and gives up any that it still has.
  std::uint64_t ranges = 0;

  /// The sum over its ranges.
  tablecast::usage usage;

  std::string node;  ///< The one that serves it. Empty outside a cluster, and between two.
};

enum class copy_state : std::uint8_t {
  leader = 0,    ///< It serves the pool.
  standby = 1,   ///< It is whole, and can take over.
  building = 2,  ///< It is being copied from the leader.
  down = 3,      ///< Its node does not answer.
};

/// One node's copy of a pool.
struct copy_info {
  std::string pool;
  std::string node;
  copy_state state = copy_state::leader;
  /// What the pool's log has that it has yet to apply. It loses none of that.
  std::uint64_t lag_bytes = 0;
  std::string problem{};  ///< Why it cannot follow or lead, if it cannot.
};

/// Keys whose every copy was on a node that has been removed.
struct lost_range {
  std::string table;
  std::uint32_t shard = 0;
  std::string start;  ///< As in `range_info`.
  std::optional<std::string> end;
};

/// A node of a cluster.
struct node_info {
  std::string name;
  std::string address;
  bool is_up = false;  ///< Whether it answered. If not, its pools and ranges show no usage.
  bool is_supervisor = false;
};

enum class event_kind : std::uint8_t {
  split = 0,
  merge = 1,
  move = 2,
  failure = 3,
  replication = 4
};

/// A change of layout, by hand or by the supervisor, or the supervisor's failure to make one.
struct event {
  std::uint64_t number = 0;  ///< One more than the event before.
  datetime time;
  event_kind kind = event_kind::split;
  std::string table;
  std::string action;  ///< What was done, for people.
  std::string reason;
};

enum class advice_kind : std::uint8_t {
  hot_partition = 0,
  sequential_keys = 1,
  range_limit = 2,
  few_index_values = 3,
  skewed_index = 4,
  unused_index = 5,
  expiry_type = 6,  ///< The property of the expiry rule holds something other than a DateTime.
};

/// Trouble that no split or move can cure.
struct advice {
  advice_kind kind = advice_kind::hot_partition;
  std::string table;
  std::string message;
};

struct table_info {
  std::string name;
  table_options layout;  ///< The members that hold for the table's life.
  std::uint64_t ranges = 0;
  tablecast::usage usage;

  expiry_rule expiry;
  std::optional<std::chrono::milliseconds> feed_retention;  ///< Empty if it has no change feed.

  /// It is not exact for a large table, which is sampled, or where entities expire, since those
  /// count until they are deleted. `table::count` is always exact.
  std::uint64_t entities = 0;
  bool is_count_exact = true;
};

/// Short texts by name, which an application keeps with a table or a store.
using annotation_map = std::map<std::string, std::string, std::less<>>;

struct store_status {
  std::vector<table_info> tables;
  std::vector<pool_info> pools;
  std::vector<tablecast::advice> advice;
  std::vector<index_info> indexes;  ///< With the views.
  std::vector<node_info> nodes;     ///< Empty outside a cluster.
  /// How many copies of each pool a cluster keeps, once it has that many nodes.
  std::uint32_t copies_wanted = 1;
  std::vector<copy_info> copies{};  ///< By pool. Empty outside a cluster.
};

std::string_view to_string(copy_state state);
std::string_view to_string(event_kind kind);
std::string_view to_string(advice_kind kind);

/// One line: the table, the action and the reason.
std::string to_string(const event& shown);

}  // namespace tablecast
