#pragma once

#include <tablecast/deadline.hpp>
#include <tablecast/query.hpp>

#include "range_reader.hpp"
#include "requests.hpp"
#include "supervisor/node.hpp"
#include "support/worker_pool.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace tablecast {

inline error abandoned_error() { return {errc::unavailable, "the server is closing"}; }

/// The seeks that a query has yet to make in one shard.
struct shard_seeks {
  shard_ref shard;
  seek_list seeks;
};

/// The seeks that fall in one range, and a snapshot of it.
struct range_scan {
  range_reader reader;
  std::shared_ptr<load_meter> meter;
  seek_list seeks;

  /// Scans on, and counts the load.
  scan_progress step(const scan_spec& spec, const scan_quota& quota, std::deque<found_entity>& out);

  std::vector<std::optional<entity>> get_many(const std::vector<entity_key>& keys) const;
};

/// One call's reads of one table, on the calling thread. Failures are exceptions.
class table_reader {
 public:
  table_reader(node& store, std::string_view table, worker_pool& helpers,
               deadline::clock::time_point due, const std::atomic<bool>* is_abandoned);

  result<entity> get(const entity_key& key) const;
  std::vector<std::optional<entity>> get_many(const std::vector<entity_key>& keys) const;
  std::uint64_t count(const filter& where) const;
  query_plan explain(const filter& where) const;

  // What pages are built from.

  node& store() const { return store_; }
  const served_table& record() const { return *table_; }
  deadline::clock::time_point due() const { return due_; }
  table_id table() const { return table_->id; }
  worker_pool& helpers() const { return helpers_; }

  /// The same call, knowing the shards that the table has gained since it began.
  table_reader refreshed() const;

  /// The shards that can hold a match, each with its seeks.
  std::vector<shard_seeks> plan(const filter& where, direction order) const;

  /// Takes the seeks of the next range from `rest`, which is not empty.
  range_scan open_next(shard_seeks& rest) const;

  /// A snapshot of the partition's range. Empty if its shard does not exist.
  std::optional<range_scan> freeze_partition(std::string_view partition_key) const;

  /// Throws if the deadline has passed, the caller has gone, or the store is closing.
  void check_may_go_on() const;

  /// As `node::wait_unless_closing`, and also throws if the caller goes.
  bool wait(const std::function<bool(deadline::clock::time_point)>& step,
            deadline::clock::time_point until) const;

 private:
  void check_not_abandoned() const;

  /// Empty if the key's shard does not exist.
  std::optional<shard_ref> locate(const entity_key& key) const;
  range_map::range_ptr next_range(const shard_seeks& rest) const;
  std::size_t count_ranges(std::vector<shard_seeks> planned) const;

  node& store_;
  const range_map& map_;
  range_map::table_ptr table_;
  worker_pool& helpers_;
  deadline::clock::time_point due_;
  const std::atomic<bool>* is_abandoned_;
};

}  // namespace tablecast
