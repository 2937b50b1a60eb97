#pragma once

#include <tablecast/feed.hpp>
#include <tablecast/index.hpp>
#include <tablecast/layout.hpp>

#include "pool/key_layout.hpp"
#include "requests.hpp"
#include "rows/expiry.hpp"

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

  /// Its rows are of format 1, in which its `where` meant something else. It must be rebuilt.
  bool is_outdated = false;

  /// Once it is built, it takes the place of the one with its name. Until then, the name is that
  /// one's. Only the table's record says so for sure: a `live_index` keeps its first record.
  bool is_replacement = false;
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

  /// For a unique index: the duplicate that ended the backfill, if one did.
  std::string violation{};

  bool operator==(const index_progress&) const = default;
};

struct consumer_record {
  std::uint32_t id = 0;
  std::string name;
  std::chrono::milliseconds lag_max{};

  /// It has come at least this far. The pools may know of a later position.
  consumer_position position{};
};

struct feed_record {
  std::chrono::milliseconds retention{};

  /// The position after which the log is complete.
  datetime horizon;

  std::vector<consumer_record> consumers{};
};

struct table_record {
  table_id id = 0;
  std::string name;

  /// False for what is left of a table whose creation or drop was cut short.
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
  expiry_policy expiry{};

  /// Whether each node of a cluster keeps a copy.
  bool is_reference = false;
  /// How many of the last shards take no writes yet, since some node may not know of them.
  std::uint32_t pending_shards = 0;
};

}  // namespace tablecast
