#pragma once

#include <tablecast/options.hpp>

#include "commit_queue.hpp"
#include "database.hpp"
#include "range.hpp"
#include "stamp_clock.hpp"

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

namespace tablecast {

/// What the pools of a store have in common.
struct pool_context {
  database_resources resources;
  stamp_clock clock;
  tablecast::durability durability = durability::synced;
  std::size_t queued_bytes_max = 0;
};

/// One RocksDB with its commit queue: a physical shard. It stores the descriptors of the ranges
/// that it holds, and they alone decide what it serves. Thread-safe.
class pool {
 public:
  /// `context` must outlive the pool.
  pool(const std::filesystem::path& directory, pool_context& context, open_mode mode);

  /// Finishes all that was submitted.
  ~pool();

  const database& data() const { return data_; }
  commit_queue& commits() { return *commits_; }
  stamp_clock& clock() { return context_.clock; }

  std::vector<range_descriptor> stored_ranges() const;

  /// Commits and syncs, behind all that is queued. Blocks, and throws on a failure.
  void apply(effects changes);

  void reclaim(const region& erased, std::atomic<bool>& cancel) {
    data_.reclaim(erased.keys(), cancel);
  }

 private:
  void write_group(std::span<const commit> group);

  pool_context& context_;
  database data_;

  /// No Timestamp that this pool has ever stored exceeds this.
  datetime stored_high_water_;

  std::unique_ptr<commit_queue> commits_;
};

/// Adds to `changes` the writing of a descriptor. It replaces one that has the same start.
void put_descriptor(effects& changes, const range_descriptor& range);

/// Adds to `changes` the erasing of the descriptors that start in the region.
void erase_descriptors(effects& changes, const region& erased);

/// The erasing of a region's rows and descriptors.
effects erasure_of(const region& erased);

/// A range as one generation of one pool serves it.
struct hosted_range {
  range_descriptor descriptor;
  std::shared_ptr<pool> home;
  std::shared_ptr<generation> tenure = std::make_shared<generation>();

  const range_span& span() const { return descriptor.span; }
};

}  // namespace tablecast
