#pragma once

// The messages of the host actor. Those without `traits` come only from its own node.

#include "backup/backup_directory.hpp"
#include "catalog/records.hpp"
#include "protocol/cluster_map.hpp"
#include "protocol/message.hpp"
#include "protocol/survey.hpp"
#include "rows/slice.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tablecast {

// The catalog.

/// The first message. Opens the pools, and serves what they hold.
struct open_store {
  using reply = void;
};

/// From the supervisor, for a change that it has committed.
struct store_catalog_update {
  using reply = void;
  catalog_update update;
};

/// Has the node fetch the catalog up to that sequence, from `source` or else from the coordinator,
/// and then serve the table by it. The reply is the position of the node's clock.
struct adopt_catalog {
  using reply = datetime;
  static constexpr message_traits traits{"catalog.adopt", need::nothing, no_timeout};
  std::string source;
  std::uint64_t sequence = 0;
  table_id table = no_table;

  void serialize(auto& archive) { archive(source, sequence, table); }
};

struct get_catalog_updates {
  using reply = std::vector<catalog_update>;
  static constexpr message_traits traits{"catalog.updates", need::nothing};
  std::uint64_t after = 0;

  void serialize(auto& archive) { archive(after); }
};

/// Refuses the table's calls until the store is reopened, since that may drop it.
struct suspend_table {
  using reply = void;
  std::string name;
};

using catalog_messages =
    handles<open_store, store_catalog_update, adopt_catalog, get_catalog_updates, suspend_table>;

// Pools.

/// Makes the directory for a new pool, and fails unless that is allowed and empty.
struct prepare_pool {
  using reply = void;
  static constexpr message_traits traits{"pool.prepare", need::confirmation};
  pool_options settings;

  void serialize(auto& archive) { archive(settings); }
};

/// Makes the pool's files. It is served once the catalog has it as ready.
struct create_pool {
  using reply = void;
  static constexpr message_traits traits{"pool.create", need::definitions,
                                         std::chrono::seconds(30)};
  pool_id pool = 0;

  void serialize(auto& archive) { archive(pool); }
};

/// Closes the pool once nothing refers to it, and deletes its files.
struct destroy_pool {
  using reply = void;
  static constexpr message_traits traits{"pool.destroy", need::definitions,
                                         std::chrono::seconds(30)};
  pool_id pool = 0;

  void serialize(auto& archive) { archive(pool); }
};

using pool_messages = handles<prepare_pool, create_pool, destroy_pool>;

// Partition actors.

/// Gives each range's actor its part of the work, whose rows are in order. Admission does not
/// apply, so each sender has only one under way.
struct write_rows {
  using reply = void;
  static constexpr message_traits traits{"rows.write", need::definitions, std::chrono::seconds(30)};
  fencing_token token;
  internal_write work;
  bool must_sync = false;

  table_id subject() const {
    return work.rows.empty() ? no_table : shard_in(work.rows[0].key).table;
  }
  void serialize(auto& archive) { archive(token, work, must_sync); }
};

/// From a partition actor that has ended without being told to.
struct restart_partition {
  using reply = void;
  range_span span;
};

/// From a move actor. Starts a generation of the range that logs its writes.
struct log_range_writes {
  using reply = void;
  range_span span;
};

/// From a move actor. Keeps the range's later writes waiting, and ends once the earlier ones are in
/// its pool's queue.
struct hold_range_writes {
  using reply = void;
  range_span span;
};

using partition_messages =
    handles<write_rows, restart_partition, log_range_writes, hold_range_writes>;

// Changes of ranges. <tablecast/admin.hpp> has the contracts of the first three.

struct split_range {
  using reply = void;
  std::string table;
  range_key at;
};

struct merge_ranges {
  using reply = void;
  std::string table;
  range_key at;
};

struct move_range {
  using reply = void;
  std::string table;
  range_key inside;
  std::string pool;
};

/// From the supervisor. Does nothing if the layout or the catalog has changed since the survey.
struct apply_decision {
  using reply = void;
  static constexpr message_traits traits{"range.apply", need::definitions, no_timeout};
  decision decided;
  bool may_wait = false;  ///< For another change of the same keys.

  table_id subject() const { return decided.span.shard.table; }
  void serialize(auto& archive) { archive(decided, may_wait); }
};

using range_messages = handles<split_range, merge_ranges, move_range, apply_decision>;

/// Splits and moves the node's ranges until each is where the lookup maps and the pools' settings
/// want it; given a map's name, only in the tables that use it.
struct reconcile_placement {
  using reply = void;
  static constexpr message_traits traits{"range.reconcile", need::definitions, no_timeout};
  std::string map;

  static table_id subject() { return every_table; }
  void serialize(auto& archive) { archive(map); }
};

using placement_messages = handles<reconcile_placement>;

// Moves. The first four go from the source's node to the target's, which may be the same.

/// A move, as its target stores it.
struct incoming_move {
  pool_id target = 0;
  move_record record;

  table_id table() const { return record.range.span.shard.table; }
  region keys() const { return record.range.span.extent(); }
  void serialize(auto& archive) { archive(target, record); }
};

/// Erases any old copy of the keys, and stores the move's record.
struct begin_move {
  using reply = void;
  static constexpr message_traits traits{"move.begin"};
  incoming_move move;

  table_id subject() const { return move.table(); }
  void serialize(auto& archive) { archive(move); }
};

/// Unless it is urgent, it may wait for a pool that is behind with compaction.
struct copy_rows {
  using reply = void;
  static constexpr message_traits traits{"move.copy", need::definitions, std::chrono::seconds(30)};
  incoming_move move;
  effects batch;
  bool is_urgent = false;

  table_id subject() const { return move.table(); }
  void serialize(auto& archive) { archive(move, batch, is_urgent); }
};

/// Serves the range, which the source has handed over. With all of the source's catalog, the target
/// knows how far the log that it has got was trimmed. The reply describes the target's node.
struct adopt_range {
  using reply = std::optional<node_descriptor>;
  static constexpr message_traits traits{"move.adopt", need::catalog};
  incoming_move move;
  std::string clock;  ///< The source's, encoded.
  fencing_token last_batch;

  table_id subject() const { return move.table(); }
  void serialize(auto& archive) { archive(move, clock, last_batch); }
};

struct discard_move {
  using reply = void;
  static constexpr message_traits traits{"move.discard", need::confirmation};
  incoming_move move;

  void serialize(auto& archive) { archive(move); }
};

/// From the target to the source. If the reply is false, the range will never be handed over.
struct is_move_wanted {
  using reply = bool;
  static constexpr message_traits traits{"move.wanted"};
  incoming_move move;

  void serialize(auto& archive) { archive(move); }
};

using move_messages = handles<begin_move, copy_rows, adopt_range, discard_move, is_move_wanted>;

// Upkeep.

/// As `describe_layout`, with each range's load since the last such message.
struct report_load {
  using reply = survey;
  static constexpr message_traits traits{"report.load", need::confirmation,
                                         std::chrono::seconds(3)};
  std::chrono::milliseconds busy_for{};  ///< Before that, the node was idle.

  void serialize(auto& archive) { archive(busy_for); }
};

/// Erases now the entries of the change logs that nothing needs.
struct trim_logs {
  using reply = void;
};

/// Fails with `errc::in_use` unless the drained pool has nothing left that is needed.
struct check_pool_removable {
  using reply = void;
  static constexpr message_traits traits{"pool.removable", need::catalog, no_timeout};
  pool_id pool = 0;

  static table_id subject() { return every_table; }
  void serialize(auto& archive) { archive(pool); }
};

using upkeep_messages = handles<report_load, trim_logs, check_pool_removable>;

// Backups.

/// What every node has done before any does the next.
struct backup_step {
  enum class kind : std::uint8_t {
    check,       ///< Only has its directory checked.
    pause,       ///< Waits for its moves, and starts no more.
    resolve,     ///< Waits until no record of a move is left.
    hold,        ///< Has the writes that rest on other pools wait, until the next step ends.
    checkpoint,  ///< While the catalog does not change and no index is written.
    copy,        ///< Lets moves go on, copies the checkpoints, and verifies what it keeps.
    publish,     ///< Writes the manifest, and deletes old backups.
    abandon,
  };

  /// What the step `copy` did.
  struct reply {
    std::uint64_t bytes = 0;
    std::uint64_t copied_bytes = 0;
    std::set<std::string> damaged{};  ///< Earlier backups. Looked for only if some may be deleted.

    void serialize(auto& archive) { archive(bytes, copied_bytes, damaged); }
  };
  static constexpr message_traits traits{"backup.step", need::definitions, no_timeout};

  kind is = kind::pause;
  std::string directory;
  std::uint32_t keep = 0;
  backup_manifest manifest{};       ///< Only its name, until it is published.
  std::set<std::string> damaged{};  ///< The backups that do not count towards `keep`.

  table_id subject() const { return is == kind::pause ? every_table : no_table; }

  // The manifest has a version of its own.
  void serialize(auto& archive) {
    std::string encoded = encode(manifest);
    archive(is, directory, keep, encoded, damaged);
    if constexpr (std::same_as<decltype(archive), reader&>) decode_into(encoded, manifest);
  }
};

using backup_messages = handles<backup_step>;

}  // namespace tablecast
