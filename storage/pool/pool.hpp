#pragma once

#include "future.hpp"
#include "pool/commit_queue.hpp"
#include "pool/consumer_positions.hpp"
#include "pool/replica.hpp"
#include "pool/write_receipts.hpp"

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

namespace tablecast {

/// The descriptors in a pool's database that start in the region.
std::vector<range_descriptor> stored_ranges_in(const database& data,
                                               const region& keys = region::everything(),
                                               const database::snapshot& at = {});

/// A replica that this node leads, with its commit queue: a physical shard. It stores the
/// descriptors of the ranges that it holds, and they alone decide what it serves. Thread-safe.
///
/// It stands for one spell as the leader. What it owes or has queued ends with that, as in a crash.
class pool {
 public:
  /// If there is a log, it must be fenced, and the replica must have all of it. The first write
  /// that fails is then the pool's last. It reads the disk.
  explicit pool(replica_ptr stored, std::uint64_t epoch = 0,
                std::shared_ptr<shared_log> log = nullptr);

  /// For a pool that has only this replica. `replica` has the contract.
  pool(pool_label label, const std::filesystem::path& directory, pool_context& context,
       open_mode mode)
      : pool(std::make_shared<replica>(std::move(label), directory, context, mode)) {}

  /// Finishes all that was submitted.
  ~pool();

  pool_id id() const { return replica_->id(); }
  const std::string& name() const { return replica_->label().name; }

  const database& data() const { return replica_->data(); }
  commit_queue& commits() { return commits_; }
  stamp_clock& clock() { return context_.clock; }
  key_locks& locks() { return context_.locks; }
  intent_set& intents() { return context_.intents; }
  write_receipts& receipts() { return receipts_; }

  consumer_positions& consumers() { return consumers_; }
  std::uint64_t epoch() const { return epoch_; }
  bool is_replicated() const { return log_ != nullptr; }

  /// Refuses all later writes as `errc::moved`. Ends when the earlier ones have, and somebody else
  /// may write to the replica.
  future<void> resign();

  /// As `apply` with no changes, but it also fails if another node has taken the pool over.
  future<void> confirm_leadership();

  std::vector<range_descriptor> stored_ranges(const region& keys = region::everything(),
                                              const database::snapshot& at = {}) const {
    return stored_ranges_in(data(), keys, at);
  }
  std::vector<move_record> stored_moves(const database::snapshot& at = {}) const;

  /// A snapshot for reading a range, which a query's loop may keep after the range has left.
  database::snapshot take_snapshot_for_reader();

  /// Yields false if such a snapshot is still held at that time.
  future<bool> wait_for_readers(time_point until, std::stop_token stop);

  /// The tables of which it holds a range, a move or some change log.
  std::set<table_id> stored_tables() const;
  bool is_empty() const { return stored_tables().empty() && stored_commit_records(data()).empty(); }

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

  /// Makes sure that no later leader gives a write this position, or an earlier one. The clock must
  /// have reached it.
  future<void> secure_position(datetime position);

  /// As `database::room_for`, and counts what is queued.
  error room_for(std::size_t bytes) const {
    return data().room_for(bytes + commits_.queued_bytes());
  }

 private:
  std::optional<clock_state> unstored_clock() const;
  future<void> write_anything();
  void write_group(std::span<const commit> group);
  void write_shared(std::vector<const effects*> batch);

  const replica_ptr replica_;
  pool_context& context_;
  const std::uint64_t epoch_;
  const std::shared_ptr<shared_log> log_;
  write_receipts receipts_{data()};
  consumer_positions consumers_{data()};
  /// Why it writes no more. For the commit thread.
  error end_;

  /// It covers every stamp that this pool has ever stored.
  mutable std::mutex stored_clock_mutex_;
  clock_state stored_clock_;

  std::atomic<bool> has_unsynced_writes_ = false;

  std::atomic<std::size_t> readers_ = 0;
  notifier readers_left_;

  std::mutex owed_mutex_;
  std::vector<std::shared_ptr<const effects>> owed_;

  commit_queue commits_{[this](auto group) { write_group(group); }, context_.queued_bytes_max,
                        /*gathers=*/log_ != nullptr};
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

/// The erasing of a region's rows, intents and descriptors.
effects erasure_of(const region& erased);

}  // namespace tablecast
