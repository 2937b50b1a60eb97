#pragma once

#include <tablecast/options.hpp>

#include "future.hpp"
#include "pool/commit_queue.hpp"
#include "pool/garbage_map.hpp"
#include "pool/range.hpp"
#include "pool/stamp_clock.hpp"
#include "rocks/database.hpp"

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

namespace tablecast {

/// What the pools of a store have in common.
struct pool_context {
  database_resources resources;
  stamp_clock clock;
  tablecast::durability durability = durability::synced;
  std::size_t queued_bytes_max = 0;
};

struct pool_label {
  pool_id id = 0;
  std::string name;
  std::uint64_t identity = 0;
};

/// One database with its commit queue: a physical shard. It stores the descriptors of the ranges
/// that it holds, and they alone decide what it serves. Thread-safe.
class pool {
 public:
  /// `context` must outlive the pool. Throws if the directory holds a pool of another identity.
  pool(pool_label label, const std::filesystem::path& directory, pool_context& context,
       open_mode mode);

  /// Finishes all that was submitted.
  ~pool();

  pool_id id() const { return label_.id; }
  const std::string& name() const { return label_.name; }

  const database& data() const { return data_; }
  commit_queue& commits() { return *commits_; }
  stamp_clock& clock() { return context_.clock; }

  std::vector<range_descriptor> stored_ranges(const region& keys = region::everything(),
                                              const database::snapshot& at = {}) const;
  std::vector<move_record> stored_moves(const database::snapshot& at = {}) const;

  /// A snapshot for reading a range, which a query's loop may keep after the range has left.
  database::snapshot take_snapshot_for_reader();

  /// Yields false if such a snapshot is still held at that time.
  future<bool> wait_for_readers(time_point until, std::stop_token stop);

  /// The tables of which it holds a range, a move or some change log.
  std::set<table_id> stored_tables() const;
  bool is_empty() const { return stored_tables().empty(); }

  /// Those of a table's initial ranges that are its own, and that it has never stored. `ranges` are
  /// of whole shards, in order.
  std::vector<range_descriptor> unclaimed_of(std::span<const placed_range> ranges) const;

  /// Commits and syncs, behind all that is queued. With no changes, it only waits for that.
  future<void> apply(effects changes = effects());

  /// Like `apply`, but after a failure the changes are owed: they precede whatever is written next.
  future<void> apply_eventually(effects changes);

  /// Like `apply`, but after a failure, whose outcome may be unknown, it owes `undo`.
  future<void> apply_or_undo(effects changes, effects undo);

  /// Makes all that has been written durable.
  future<void> sync();

  /// Makes sure that no restart can give out again what the clock has given out.
  future<void> secure_clock();

  /// As `database::room_for`, and counts what is queued.
  error room_for(std::size_t bytes) const {
    return data_.room_for(bytes + commits_->queued_bytes());
  }

  void follow_budgets() { data_.follow_budgets(); }

  /// Gives the disk back the space of deleted rows, and that of the commit log if the pool is idle.
  /// It blocks, and ends early once `cancel` is set. Call it often, from one thread at a time.
  /// Unless `is_urgent`, it waits for a run of deletions to end.
  void reclaim_space(bool is_urgent, std::atomic<bool>& cancel);

 private:
  void check_identity(open_mode mode);
  std::optional<clock_state> unstored_clock() const;
  void write_group(std::span<const commit> group);

  const pool_label label_;
  pool_context& context_;
  database data_;
  garbage_map garbage_{data_};

  /// When `reclaim_space` is to settle the log, unless the database has left that version.
  time_point idle_at_;
  std::uint64_t seen_version_ = 0;

  /// It covers every stamp that this pool has ever stored.
  mutable std::mutex stored_clock_mutex_;
  clock_state stored_clock_;

  std::atomic<bool> has_unsynced_writes_ = false;

  std::atomic<std::size_t> readers_ = 0;
  notifier readers_left_;

  std::mutex owed_mutex_;
  std::vector<std::shared_ptr<const effects>> owed_;

  std::unique_ptr<commit_queue> commits_;
};

using pool_ptr = std::shared_ptr<pool>;

future<void> sync_pools(std::span<const pool_ptr> pools);

// Each adds one change to `changes`. A descriptor replaces one that has the same start.
void put_descriptor(effects& changes, const range_descriptor& range);
void erase_descriptor(effects& changes, const range_descriptor& range);
void put_move(effects& changes, const move_record& move);
void erase_move(effects& changes, const move_record& move);
void erase_initial_range_mark(effects& changes, table_id table);

/// Stores what `pool::unclaimed_of` gave, and that it was given.
effects claim_of(std::span<const range_descriptor> initial_ranges);

/// The erasing of a region's rows and descriptors.
effects erasure_of(const region& erased);

}  // namespace tablecast
