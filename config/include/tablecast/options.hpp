#pragma once

#include <tablecast/clock.hpp>
#include <tablecast/layout.hpp>
#include <tablecast/log.hpp>
#include <tablecast/result.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace tablecast {

enum class durability : std::uint8_t {
  synced,    ///< An acknowledged write is on disk.
  buffered,  ///< An acknowledged write survives a crash of the process, but not a power cut.
};

/// When the supervisor splits, merges and moves ranges. Rates are entity operations a second.
struct balancing_options {
  /// Without it, ranges change only by hand, and as lookup maps and pools demand.
  bool enabled = true;

  /// How often load is measured. A range must be hot for two intervals before it is split.
  std::chrono::milliseconds interval = std::chrono::milliseconds(500);

  /// A range splits above either of these.
  std::uint64_t split_rate = 2000;
  std::uint64_t split_size = std::uint64_t{512} << 20;

  /// Neighbours merge when together they are below both of these, and have each been below the
  /// rate for `merge_after`. Neither counts for more than half of what causes a split.
  std::uint64_t merge_rate = 200;
  std::uint64_t merge_size = std::uint64_t{128} << 20;
  std::chrono::milliseconds merge_after = std::chrono::seconds(30);

  /// A pool is busy when its rate is above `busy_rate`, and `busy_percent` above the pools' mean.
  std::uint64_t busy_rate = 1000;
  std::uint64_t busy_percent = 25;

  /// A pool is full at this share of its capacity.
  std::uint64_t full_percent = 90;

  /// How long a range stays on a pool before it is moved again for load.
  std::chrono::milliseconds move_cooldown = std::chrono::seconds(30);

  /// The most moves that the supervisor makes at a time. 0 keeps ranges on their pools.
  std::uint64_t moves_max = 2;

  /// The supervisor splits nothing while the store has this many ranges.
  std::uint64_t ranges_max = 10'000;
};

/// The upkeep of indexes, views, change feeds, expiry, and the copies of a cluster's pools.
struct upkeep_options {
  /// How often indexes store their progress, and change logs are trimmed.
  std::chrono::milliseconds interval = std::chrono::seconds(1);

  /// How long a query waits for an index that it did not name, before it scans instead.
  std::chrono::milliseconds index_wait = std::chrono::seconds(1);

  /// Writers wait while an index of their table has more bytes of changes than this to apply.
  /// A cluster's writers do not.
  std::uint64_t backlog_max = std::uint64_t{64} << 20;

  /// Instead, such an index is marked stale if its writes fail, or it gets nowhere for this long.
  std::chrono::milliseconds stale_after = std::chrono::seconds(10);

  /// The status warns of an index that no query has used for this long.
  std::chrono::milliseconds unused_after = std::chrono::days(7);

  /// The least time between two searches of a table for expired entities.
  std::chrono::milliseconds sweep_interval = std::chrono::seconds(10);

  /// How long a copy of a pool may be out of service before another node builds a new one.
  std::chrono::milliseconds repair_after = std::chrono::seconds(10);

  /// The bytes a second at which each new copy is built.
  std::uint64_t repair_rate = std::uint64_t{32} << 20;

  /// The bytes that etcd keeps for standbys that are down or slow, over all pools. One that falls
  /// further behind than its pool's share is built anew.
  std::uint64_t shared_log_max = std::uint64_t{512} << 20;
};

/// How to run a store. Only the pools are stored, so the rest may change from one opening to the
/// next. The members' names are the keys of the TOML form.
struct options {
  /// Whether `store::open` makes a store in a directory that is absent or empty.
  bool create_if_missing = true;

  tablecast::durability durability = durability::synced;

  /// Bytes for the read cache, the write buffers and the writes in flight. At least 16 MiB.
  std::uint64_t memory_budget = std::uint64_t{256} << 20;

  /// The deadline of a call that is given none.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);

  /// How long a write waits for room, within its deadline, before it ends as `errc::busy`.
  std::chrono::milliseconds busy_wait = std::chrono::seconds(30);

  /// Threads for partition actors, and as many for parallel reads. 0 means one for each core.
  std::uint64_t threads = 0;

  /// The work after which a page ends however little it found. A stored KiB or an entity is one.
  std::uint64_t page_work = 500'000;

  /// Pools that the store must have. One that it lacks is added; one that it has takes these
  /// settings, except in a cluster. A new store that is given none gets one, called "default".
  std::vector<pool_options> pools{};

  balancing_options balancing{};
  upkeep_options upkeep{};

  /// Empty logs nothing. It has no TOML form.
  log_sink log = log_to_standard_error();

  /// How long a loop over a query may stand still and keep its snapshot. After that it fails with
  /// `errc::snapshot_expired`.
  std::chrono::milliseconds snapshot_timeout = std::chrono::minutes(5);

  /// Opens the store without changing a byte of it, as a read-only mount needs. Calls that would
  /// change it fail with `errc::forbidden`. Several processes can open a store so at a time.
  bool read_only = false;

  /// For tests: gives the time for Timestamps, expiry and the feed's retention, in place of the
  /// system's clock. A `manual_clock` fits. Any thread calls it. Deadlines and the store's own
  /// timers keep to real time. It has no TOML form.
  std::function<datetime()> clock{};

  /// Reads TOML. An unknown key, or a value of the wrong type or range, is an error that names it.
  static result<options> from_toml(std::string_view text);
  static result<options> from_toml_file(const std::filesystem::path& file);

  /// `store::open` calls this.
  result<void> validate() const;
};

}  // namespace tablecast
