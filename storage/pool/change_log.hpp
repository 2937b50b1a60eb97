#pragma once

#include "pool/pool.hpp"

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

namespace tablecast {

/// One row's part in a write, as views of its stored key and records.
struct row_change {
  std::string_view key;
  std::optional<std::string_view> before;
  std::optional<std::string_view> after;
  datetime timestamp{};          ///< The write's.
  transaction_id transaction{};  ///< If the write is part of one across partitions.
};

/// One write or transaction, whose rows are all in one range. As read from a cluster, it has the
/// writes of all nodes at that position.
struct log_entry {
  datetime position;
  std::vector<row_change> rows;
  std::size_t stored_bytes = 0;  ///< Set when it is read.
};

void serialize(auto& archive, row_change& row) { archive(row.key, row.before, row.after); }

template <>
inline constexpr std::uint8_t encoding_version<log_entry> = 2;

void serialize(auto& archive, log_entry& entry) {
  archive(entry.position, entry.rows);
  if constexpr (std::same_as<decltype(archive), reader&>) {
    datetime timestamp = entry.position;
    if (has_version(archive, 2)) archive(timestamp);
    transaction_id transaction;
    if (has_more(archive)) archive(transaction);
    for (row_change& row : entry.rows) {
      row.timestamp = timestamp;
      row.transaction = transaction;
    }
  } else {
    archive(entry.rows.at(0).timestamp);
    if (entry.rows[0].transaction) archive(entry.rows[0].transaction);
  }
}

/// One table's changes, in the order of their positions. An entry is stored in the pool that took
/// the write, in the same batch. All pools take positions from one clock, so merging their entries
/// keeps each partition's order however it moves. Thread-safe.
class change_log {
 public:
  /// Keeps the entries after a position from being trimmed, for as long as it lives.
  class cursor {
   public:
    cursor(std::shared_ptr<change_log> log, datetime after);
    ~cursor();

    cursor(const cursor&) = delete;
    cursor& operator=(const cursor&) = delete;

    datetime position() const { return *place_; }
    void advance_to(datetime after);

    /// From now on the cursor keeps no entry.
    void release() { advance_to(datetime::max()); }

   private:
    std::shared_ptr<change_log> log_;
    std::multiset<datetime>::iterator place_;
  };

  /// No entry comes after this position.
  static constexpr datetime position_max = datetime::max() - ticks(1);

  /// Returns false to leave the entry, and those after it, unread.
  using visitor = std::function<bool(const log_entry&)>;

  change_log(table_id table, stamp_clock& clock)
      : table_(table), clock_(clock), last_written_(clock.last_position()) {}

  table_id table() const { return table_; }

  /// No reader gets past the write's position until `end_write`.
  write_stamp begin_write();
  void end_write(datetime stamp, pool_id home, const error& outcome);

  /// The pools whose last write to this log had an unknown outcome, which no reader gets past.
  std::vector<pool_id> pools_in_doubt() const;

  /// Call on the pool's commit thread, so that no later failure is forgotten.
  void note_recovered(pool_id home);

  /// The change to commit together with the rows.
  effects::change stored_form(const log_entry& entry);

  /// A position up to which every entry is in its pool, and no more will come.
  datetime resolved() const;

  /// The position of the latest entry, or a later one.
  datetime last_written() const;

  /// The position of the latest write that has begun, whether or not it has ended.
  datetime last_begun() const;

  /// Has the log end now, as an empty write would. Followers then look for its ranges again.
  void mark();

  /// Stamps every later write after `position`, so that `resolved` reaches it once those in flight
  /// have ended. The clock must be secured before anybody relies on that.
  void close_through(datetime position);

  /// The size of all the entries since the store was opened.
  std::uint64_t written_bytes() const { return written_bytes_; }

  /// Ends once `resolved` may have passed `position`, or `wake_followers` is called.
  future<void> watch(datetime position);
  void wake_followers() { changes_.notify_all(); }

  /// The position of the last entry that is not after `through`, if the pools have one.
  std::optional<datetime> last_entry(std::span<const pool_ptr> pools, datetime through) const;

  /// Visits in order the pools' entries from just after `after` through `through`, as they are
  /// stored, until `visit` returns false. One that has been copied between nodes may come twice.
  void read_stored(std::span<const pool_ptr> pools, datetime after, datetime through,
                   const std::function<bool(datetime, std::string&)>& visit) const;

  /// The same, decoded. Returns the position reached.
  datetime read(std::span<const pool_ptr> pools, datetime after, datetime through,
                const visitor& visit) const;

  /// The position through which no cursor needs the entries.
  datetime unneeded_through() const;

  /// What erases the pool's entries through that position. It reads the disk.
  effects erasure_in(const pool& home, datetime through) const;

  /// Where a table's entries are, after one position and through another.
  static key_interval keys_of(table_id table, datetime after = datetime() - ticks(1),
                              datetime through = position_max);

  static datetime position_of(std::string_view stored);

  /// The change that stores an entry from another node, whose stamp one of ours may have too.
  static effects::change copy_of(table_id table, const log_entry& entry);

 private:
  datetime resolved_locked() const;

  const table_id table_;
  stamp_clock& clock_;

  std::atomic<std::uint64_t> written_bytes_ = 0;

  mutable std::mutex mutex_;
  notifier changes_;
  std::set<datetime> in_flight_;
  datetime last_written_;
  std::multiset<datetime> cursors_;

  /// For each failing pool, its first write that reopening might yet bring to light.
  std::map<pool_id, datetime> in_doubt_;
};

}  // namespace tablecast
