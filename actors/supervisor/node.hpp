#pragma once

#include <tablecast/deadline.hpp>
#include <tablecast/options.hpp>

#include "catalog.hpp"
#include "index/index_actors.hpp"
#include "store_directory.hpp"
#include "supervisor/event_log.hpp"
#include "supervisor/lookup_maps.hpp"
#include "supervisor/pool_set.hpp"
#include "supervisor/range_map.hpp"
#include "supervisor/reservations.hpp"
#include "supervisor/supervisor.hpp"
#include "support/worker_pool.hpp"

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>

namespace tablecast {

/// The parts of the outside world that tests replace.
struct surroundings {
  rocksdb::Env* file_system = nullptr;
  stamp_clock::source wall_time = stamp_clock::system_time;
};

/// The parts of an open store, in the order in which they open. The functions in admin/ change it.
struct node {
  /// Recovers the store and serves its tables, or throws.
  node(const std::filesystem::path& path, options given, std::size_t threads,
       const surroundings& world);
  ~node();

  /// Has long work and long waits end with `errc::closed`.
  void begin_closing();
  void check_not_closing() const;

  /// Calls `wait(limit)` with limits a moment ahead, until it returns true; or returns false at
  /// `until`. Throws if the store begins to close.
  bool wait_unless_closing(
      const std::function<bool(deadline::clock::time_point)>& wait,
      deadline::clock::time_point until = deadline::clock::time_point::max()) const;

  /// Has the disk space of rows that were just erased given back soon, if there was much of it.
  void reclaim(const pool_ptr& home, const region& erased, std::uint64_t bytes);

  const options settings;
  store_directory directory;
  pool_context context;
  tablecast::catalog catalog;
  pool_set pools;
  lookup_maps lookups;
  event_log events;
  range_map map;
  tablecast::supervisor supervisor;
  index_actors indexers;

  /// A change of ranges holds a reservation, and a change of the catalog this mutex. Whoever needs
  /// both takes the reservation first.
  tablecast::reservations reservations;
  std::mutex definitions;

  /// The pool chosen for each shard whose creation failed. Under `definitions`.
  std::map<shard_ref, pool_id> unborn_shards;

  /// Whether some range may not be where the lookup maps and the pools' settings want it.
  std::atomic<bool> is_unsettled = true;

  std::atomic<bool> is_closing = false;
  worker_pool janitor{1};
};

}  // namespace tablecast
