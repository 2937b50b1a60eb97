#pragma once

// Reads of a node. They change no actor's state, so they are handled where they arrive: on the
// sender's own thread, or in a session.

#include "data_source.hpp"
#include "protocol/message.hpp"
#include "protocol/survey.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

// Snapshots, which a node keeps for a reader on another.

using snapshot_id = std::uint64_t;

struct open_snapshot {
  using reply = std::pair<snapshot_id, range_span>;
  static constexpr message_traits traits{"snapshot.open"};
  position place;
  bool is_below = false;  ///< As in `range_place`.
  snapshot_wait waits_for{};
  expired_rows expired{};

  table_id subject() const { return place.shard.table; }
  void serialize(auto& archive) { archive(place, is_below, waits_for, expired); }
};

struct renew_snapshots {
  using reply = void;
  static constexpr message_traits traits{"snapshot.renew", need::nothing};
  std::vector<snapshot_id> snapshots;

  void serialize(auto& archive) { archive(snapshots); }
};

struct close_snapshot {
  using reply = void;
  static constexpr message_traits traits{"snapshot.close", need::nothing};
  snapshot_id snapshot = 0;

  void serialize(auto& archive) { archive(snapshot); }
};

struct get_entities {
  using reply = std::vector<std::optional<entity>>;
  static constexpr message_traits traits{"snapshot.get", need::nothing};
  snapshot_id snapshot = 0;
  std::vector<entity_key> keys;

  void serialize(auto& archive) { archive(snapshot, keys); }
};

struct get_rows {
  using reply = std::vector<std::optional<std::string>>;
  static constexpr message_traits traits{"snapshot.get_rows", need::nothing};
  snapshot_id snapshot = 0;
  std::vector<std::string> keys;

  void serialize(auto& archive) { archive(snapshot, keys); }
};

struct scan_entities {
  struct reply {
    seek_list rest;
    scan_progress progress;
    std::deque<found_entity> found;

    void serialize(auto& archive) { archive(rest, progress, found); }
  };
  static constexpr message_traits traits{"snapshot.scan", need::nothing};
  snapshot_id snapshot = 0;
  seek_list seeks;
  scan_spec spec;
  scan_quota quota;

  void serialize(auto& archive) { archive(snapshot, seeks, spec, quota); }
};

struct scan_rows {
  struct reply {
    std::vector<std::pair<std::string, std::string>> rows;
    bool has_more = false;

    void serialize(auto& archive) { archive(rows, has_more); }
  };
  static constexpr message_traits traits{"snapshot.scan_rows", need::nothing};
  snapshot_id snapshot = 0;
  key_interval keys;
  direction order{};
  std::size_t bytes_max = 0;

  void serialize(auto& archive) { archive(snapshot, keys, order, bytes_max); }
};

using snapshot_messages = handles<open_snapshot, renew_snapshots, close_snapshot, get_entities,
                                  get_rows, scan_entities, scan_rows>;

// Multi-gets, which lock their rows against transactions.

struct read_entities {
  struct reply {
    std::vector<found_entities> found;
    std::uint64_t lock = 0;

    void serialize(auto& archive) { archive(found, lock); }
  };
  static constexpr message_traits traits{"entities.read"};
  std::vector<std::pair<table_id, std::vector<entity_key>>> keys;
  expired_rows expired{};
  std::chrono::milliseconds wait{};  ///< For the lock, before it fails with `errc::timed_out`.
  bool keeps_lock = false;

  static table_id subject() { return every_table; }
  void serialize(auto& archive) { archive(keys, expired, wait, keeps_lock); }
};

/// Fails unless the lock has protected its rows all along.
struct unlock_entities {
  using reply = void;
  static constexpr message_traits traits{"entities.unlock", need::confirmation};
  std::uint64_t lock = 0;

  void serialize(auto& archive) { archive(lock); }
};

using multi_get_messages = handles<read_entities, unlock_entities>;

// A node's part of a table's change log. A range's entries move with it, so a node answers for the
// keys that it has now, and with `errc::moved` unless it has all of `held`.

struct log_part {
  table_id table = 0;
  std::vector<region> held;

  void serialize(auto& archive) { archive(table, held); }
};

struct get_log_end {
  using reply = log_end;
  static constexpr message_traits traits{"log.end"};
  log_part part;
  bool must_sync = false;

  table_id subject() const { return part.table; }
  void serialize(auto& archive) { archive(part, must_sync); }
};

/// With `log_read::resolved`, all later writes come after `through`.
struct read_log_entries {
  struct reply {
    datetime reached;
    std::vector<std::string> entries;  ///< As they are stored, with rows of other keys too.

    void serialize(auto& archive) { archive(reached, entries); }
  };
  static constexpr message_traits traits{"log.read"};
  log_part part;
  datetime after;
  datetime through;
  log_read how{};
  bool has_cursor = false;  ///< Whether the reader itself keeps this node's log.

  table_id subject() const { return part.table; }
  void serialize(auto& archive) { archive(part, after, through, how, has_cursor); }
};

/// The reply comes once the log may be resolved beyond `after`. So each such message is a credit
/// for one notice, and nobody polls.
struct watch_log_entries {
  using reply = void;
  static constexpr message_traits traits{"log.watch", need::definitions, std::chrono::seconds(30)};
  log_part part;
  datetime after;

  table_id subject() const { return part.table; }
  void serialize(auto& archive) { archive(part, after); }
};

struct find_last_entry {
  using reply = std::optional<datetime>;
  static constexpr message_traits traits{"log.last"};
  table_id table = 0;
  datetime through;

  table_id subject() const { return table; }
  void serialize(auto& archive) { archive(table, through); }
};

/// For each pool that the node leads, the position of each of these consumers.
struct find_consumer_positions {
  using reply = std::map<pool_id, std::vector<consumer_position>>;
  static constexpr message_traits traits{"log.consumers"};
  std::vector<std::uint32_t> consumers;

  void serialize(auto& archive) { archive(consumers); }
};

/// For the supervisor's node. As `data_source::await_index`.
struct await_index_position {
  using reply = std::optional<datetime>;
  static constexpr message_traits traits{"index.await"};
  table_id table = 0;
  table_id index = 0;
  datetime position;
  std::chrono::milliseconds wait{};

  table_id subject() const { return table; }
  void serialize(auto& archive) { archive(table, index, position, wait); }
};

using log_messages = handles<get_log_end, read_log_entries, watch_log_entries, find_last_entry,
                             find_consumer_positions, await_index_position>;

// Reports on a node's own pools.

/// An estimate.
struct measure_keys {
  using reply = std::uint64_t;
  static constexpr message_traits traits{"report.size", need::confirmation,
                                         std::chrono::seconds(3)};
  column in{};
  key_interval keys;

  void serialize(auto& archive) { archive(in, keys); }
};

/// The pools, and the ranges that start in the region, with their sizes and no load.
struct describe_layout {
  using reply = survey;
  static constexpr message_traits traits{"report.layout", need::confirmation,
                                         std::chrono::seconds(3)};
  region keys;

  void serialize(auto& archive) { archive(keys); }
};

struct table_statistics {
  std::uint64_t entities = 0;
  bool is_exact = true;
  // Of the ranges that have since been split, merged or moved away.
  std::uint64_t operations = 0;
  std::uint64_t written_bytes = 0;
  /// A type other than DateTime that the expiry rule's property has in a sampled entity, or null.
  value_type unusable_expiry = value_type::null;

  void operator+=(const table_statistics& more) {
    entities += more.entities;
    is_exact = is_exact && more.is_exact;
    operations += more.operations;
    written_bytes += more.written_bytes;
    unusable_expiry = std::max(unusable_expiry, more.unusable_expiry);
  }
  void serialize(auto& archive) {
    archive(entities, is_exact, operations, written_bytes, unusable_expiry);
  }
};
using statistics_by_table = std::map<table_id, table_statistics>;

struct count_entities {
  using reply = statistics_by_table;
  static constexpr message_traits traits{"report.count", need::confirmation,
                                         std::chrono::seconds(3)};

  void serialize(auto& /*archive*/) {}
};

/// Reads the stored descriptors, and if asked, every file and row.
struct inspect_pools {
  struct reply {
    std::vector<placed_range> ranges;
    std::uint64_t entities = 0;
    std::vector<std::string> faults;
    std::set<pool_id> pools;
    std::vector<placed_range> handed;  ///< Each with the pool that it is on its way to.

    void serialize(auto& archive) { archive(ranges, entities, faults, pools, handed); }
  };
  static constexpr message_traits traits{"report.inspect", need::definitions, no_timeout};
  bool reads_everything = false;

  static table_id subject() { return every_table; }
  void serialize(auto& archive) { archive(reads_everything); }
};

using report_messages = handles<measure_keys, describe_layout, count_entities, inspect_pools>;

}  // namespace tablecast
