#pragma once

#include "platform.hpp"
#include "rocks/database.hpp"

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace tablecast {

/// Where a pool has deleted keys whose space the disk has yet to get back. RocksDB compacts only as
/// data arrives, so an idle pool would keep that space for ever. The map is stored in the pool, and
/// so outlives a restart. Thread-safe.
class garbage_map {
 public:
  struct area {
    column in = column::rows;
    key_interval keys;
    std::uint64_t bytes = 0;  ///< An estimate of what was deleted there.

    // These are not stored.
    std::uint64_t version = 0;  ///< The database must have reached it before a compaction.
    time_point first_deleted = steady_now();  ///< In the latest run of deletions.
    time_point last_deleted = first_deleted;
  };

  explicit garbage_map(const database& data);

  /// Adds the deletions of a batch that is about to be written, and returns what to write with it.
  effects note(std::span<const effects* const> batch);

  /// Calls `compact` for each area that is worth it. It waits for the deletions there to pause,
  /// unless `is_urgent`. An area stays if `compact` returns false. Returns whether any has gone.
  bool collect(bool is_urgent, const std::function<bool(const area&)>& compact);

 private:
  void add(column in, std::string_view name, std::string_view low, std::string_view high,
           std::uint64_t bytes);

  const database& data_;
  std::mutex mutex_;
  std::map<std::string, area> areas_;  ///< By their stored keys.
  std::set<std::string> unstored_;
};

}  // namespace tablecast
