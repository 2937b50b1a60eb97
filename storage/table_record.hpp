#pragma once

#include <tablecast/feed.hpp>
#include <tablecast/index.hpp>
#include <tablecast/layout.hpp>

#include "key_layout.hpp"
#include "record.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// An index or a view, as `index_info` describes it. Rebuilding makes a new one.
struct index_record {
  /// Unless it is local, also the id of the table that holds its rows.
  table_id id = 0;

  std::string name;
  index_options definition;  ///< `include` is sorted.
  bool is_view = false;

  /// A local index that has been dropped, and whose rows are still being erased.
  bool is_dropped = false;
};

/// How far an index has come. It is stored apart from its table's record, as it changes often.
struct index_progress {
  table_id index = 0;

  /// Every logged change up to here has been applied.
  datetime applied;

  /// The stored key at which the backfill goes on. Empty once it has finished.
  std::optional<std::string> backfill_from{};
  std::uint64_t backfilled = 0;

  bool is_stale = false;
  datetime last_used{};

  bool operator==(const index_progress&) const = default;
};

struct feed_record {
  std::chrono::milliseconds retention{};

  /// The position after which the log is complete.
  datetime horizon;
};

struct table_record {
  table_id id = 0;
  std::string name;

  /// False while the table is being created or dropped. Opening the store erases such a table.
  bool ready = false;

  sharding strategy = sharding::range;
  shard_key_rule shard_key{};
  std::string lookup_map{};

  /// The table's shards are numbered from 0 to just below this.
  std::uint32_t shards = 1;

  /// Under lookup by suffix, the shard of each suffix that has ever been written.
  std::map<std::string, shard_id, std::less<>> suffix_shards{};

  /// For a table that holds the rows of an index: the table that is indexed.
  std::optional<table_id> owner{};

  std::vector<index_record> indexes{};
  std::optional<feed_record> feed{};
  expiry_rule expiry{};

  /// Whether each node of a cluster keeps a copy.
  bool is_reference = false;
};

inline bool has_expired(const expiry_rule& rule, const record& body, datetime now) {
  if (rule.age && now - body.timestamp >= *rule.age) return true;
  const value_view end = rule.property.empty() ? value_view{} : body.find(rule.property);
  return end.type == value_type::datetime && end.read<datetime>() <= now;
}

}  // namespace tablecast
