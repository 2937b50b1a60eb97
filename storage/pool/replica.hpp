#pragma once

#include <tablecast/options.hpp>

#include "pool/garbage_map.hpp"
#include "pool/intent_set.hpp"
#include "pool/range.hpp"
#include "pool/shared_log.hpp"
#include "pool/stamp_clock.hpp"
#include "rocks/database.hpp"

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace tablecast {

/// What the pools of a store have in common.
struct pool_context {
  database_resources resources;
  stamp_clock clock;
  tablecast::durability durability = durability::synced;
  std::size_t queued_bytes_max = 0;
  key_locks locks{};
  intent_set intents{locks};
};

struct pool_label {
  pool_id id = 0;
  std::string name;
  std::uint64_t identity = 0;
};

/// A place among the keys that all replicas of a pool have alike.
struct replica_cursor {
  std::uint8_t interval = 0;
  std::string key{};

  void serialize(auto& archive) { archive(interval, key); }
};

/// How a replica stands to its pool's shared log. It is stored with each record that is applied.
struct replica_state {
  /// In the system column. A pool that has never been replicated has none.
  static constexpr std::string_view key = "S";

  log_address log{};
  log_key secret{};
  log_offset applied{};
  /// While it is being rebuilt: the first key that it has yet to copy.
  std::optional<replica_cursor> uncopied{};
  /// Copied keys may be ahead of the others until it has applied this many records.
  std::uint64_t consistent_at = 0;

  /// Whether it holds the whole pool, as that was at `applied`.
  bool is_complete() const { return !uncopied && applied.records >= consistent_at; }
  void serialize(auto& archive) { archive(log, secret, applied, uncopied, consistent_at); }
};

/// One node's copy of a pool: the database, and how far it has followed the pool's shared log, if
/// there is one. Thread-safe, but it has one writer at a time: a `pool`, or whoever follows the
/// log. The calls block, and failures are exceptions.
class replica {
 public:
  /// `context` must outlive it. If it is created, it starts in the state `first`. Throws if the
  /// directory holds a pool of another identity.
  replica(pool_label label, const std::filesystem::path& directory, pool_context& context,
          open_mode mode, const std::optional<replica_state>& first = std::nullopt);

  const pool_label& label() const { return label_; }
  pool_id id() const { return label_.id; }
  pool_context& context() const { return context_; }
  const database& data() const { return data_; }
  void follow_budgets() { data_.follow_budgets(); }

  /// These two do not block. The second is where a power cut would leave it.
  replica_state state() const;
  log_offset durable() const;

  /// For a pool that has no shared log.
  void write(std::vector<const effects*> batch, bool sync);

  /// For a batch that the shared log has, and so needs no sync.
  void apply(std::vector<const effects*> batch, const log_offset& after);

  /// Stores the changes together with a new state.
  void change_state(const replica_state& next, effects changes, bool sync);

  /// Makes all that has been applied durable here.
  void sync();

  /// What makes each replica keep a snapshot as it applies it, so that they can be compared.
  static effects snapshot_request(std::uint64_t token);
  static bool is_snapshot_request(const effects& changes);

  /// Gives that snapshot away. Null if the request has not been applied, or was a minute ago.
  database::snapshot take_requested_snapshot(std::uint64_t token);

  /// Gives the disk back the space of deleted rows, and that of the commit log if the pool is idle.
  /// It ends early once `cancel` is set. Call it often, from one thread at a time. Unless
  /// `is_urgent`, it waits for a run of deletions to end.
  void reclaim_space(bool is_urgent, std::atomic<bool>& cancel);

 private:
  struct requested_snapshot {
    database::snapshot taken;
    time_point at;
  };

  void check_identity(open_mode mode, const std::optional<replica_state>& first);
  void write_with_state(std::vector<const effects*> batch, const replica_state& next, bool sync);
  void keep_requested_snapshots(std::span<const effects* const> batch);

  const pool_label label_;
  pool_context& context_;
  database data_;
  garbage_map garbage_{data_};
  /// When `reclaim_space` is to settle the log, unless the database has left that version.
  time_point idle_at_;
  std::uint64_t seen_version_ = 0;

  std::mutex write_mutex_;
  mutable std::mutex state_mutex_;
  replica_state state_;
  log_offset durable_;
  std::map<std::string, requested_snapshot> snapshots_;  ///< By their encoded tokens.
};

using replica_ptr = std::shared_ptr<replica>;

}  // namespace tablecast
