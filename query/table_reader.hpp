#pragma once

#include <tablecast/deadline.hpp>
#include <tablecast/entity_view.hpp>
#include <tablecast/query.hpp>

#include "range_scan.hpp"
#include "requests.hpp"
#include "table_snapshot.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace tablecast {

/// The seeks that a query has yet to make in one shard.
struct shard_seeks {
  shard_ref shard;
  seek_list seeks;
};

/// One call's reads of one table, on the calling thread. Failures are exceptions.
class table_reader {
 public:
  /// `stop` must outlive it. With `read_tier::memory`, `get` and `get_view` may throw
  /// `would_block`.
  table_reader(data_source& store, range_map::table_ptr table, time_point due,
               const std::stop_token& stop, read_tier tier = read_tier::any,
               time_point now = steady_now());
  table_reader(data_source& store, std::string_view table, time_point due,
               const std::stop_token& stop, read_tier tier = read_tier::any,
               time_point now = steady_now())
      : table_reader(store, store.map.table(table), due, stop, tier, now) {}

  result<entity_view> get_view(const entity_key& key) const;

  /// An empty `select` selects everything.
  result<entity> get(const entity_key& key, const std::vector<std::string>& select) const;
  found_entities get_many(const std::vector<entity_key>& keys) const;

  /// Ends once the transactions that hold these entities on this node have, or at the deadline. It
  /// takes no thread meanwhile, as the read itself would.
  future<void> await_transactions(std::span<const entity_key> keys) const;

  std::uint64_t count(const filter& where) const;
  query_plan explain(const filter& where) const;

  // What pages are built from.

  data_source& store() const { return store_; }
  const served_table& record() const { return *table_; }
  time_point due() const { return due_; }
  table_id table() const { return table_->id; }
  const std::stop_token& stop() const { return *stop_; }

  /// The same call, reading this node's copy of a reference table if it has one.
  table_reader eventual() const;

  /// Whether it reads this node's copy of a reference table.
  bool reads_copy() const { return copy() != nullptr; }

  /// The same call, knowing the shards that the table has gained since it began, and reading no
  /// copy.
  table_reader refreshed() const;

  /// The same call, reading each range from `snapshot`, which must outlive the result.
  table_reader within(table_snapshot& snapshot) const;
  table_snapshot* snapshot() const { return snapshot_; }

  /// For the rows of an index or a view, as they are stored.
  range_opener index_ranges() const;

  /// Has the snapshot take all the ranges that hold these keys of an index or a view.
  void hold_index_keys(table_id index, const key_interval& keys) const;

  /// Reads each range at one moment, and pays no heed to transactions.
  found_entities look_up(std::span<const entity_key> keys, expired_rows expired) const;

  /// For the entities that are read through the index from now on.
  expiry_cutoff expiry_for_read(const live_index& index) const;

  /// The shards that can hold a match, each with its seeks.
  std::vector<shard_seeks> plan(const filter& where, direction order) const;

  /// Takes the seeks of the next range from `rest`, which is not empty.
  range_scan open_next(shard_seeks& rest) const;

  /// A snapshot of the partition's range. Empty if its shard does not exist.
  std::optional<range_scan> freeze_partition(std::string_view partition_key) const;

  /// Throws if the deadline has passed, or a stop has been requested.
  void check_may_go_on(time_point now = steady_now()) const;

 private:
  /// Empty if the key's shard does not exist.
  std::optional<shard_ref> locate(const entity_key& key) const;
  range_map::range_ptr copy() const;
  range_scan open(const range_place& place, expired_rows expired, bool may_use_copy) const;
  wait_check while_wanted() const {
    return [this] { check_may_go_on(); };
  }
  range_span span_at(const range_place& place) const;
  std::size_t count_ranges(std::vector<shard_seeks> planned) const;

  data_source& store_;
  const range_map& map_;
  range_map::table_ptr table_;
  time_point due_;
  const std::stop_token* stop_;
  read_tier tier_;
  table_snapshot* snapshot_ = nullptr;
  bool may_read_copy_ = false;
};

/// As `table_reader::get_many`, for keys of any tables.
found_entities get_from_tables(data_source& store, const std::vector<table_key>& keys,
                               time_point due, const std::stop_token& stop);

}  // namespace tablecast
