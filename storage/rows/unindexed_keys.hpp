#pragma once

#include "rows/hosted_range.hpp"

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace tablecast {

/// Finds the entities that have a unique key which the index does not show yet, because its
/// backfill has not come to them. For the one writer of a range, so not thread-safe.
///
/// That takes a scan of the rest of the partition. A large one is scanned once, and the hashes of
/// its keys are kept. They need no update, because every later write adds its entity to the index.
class unindexed_keys {
 public:
  /// False once the backfill has ended. What was kept for the index is then freed.
  bool has_any(const local_index& index);

  /// The stored keys of the partition's entities that may have one of `index_keys`, which are
  /// sorted.
  std::vector<std::string> candidates(const hosted_range& range, const local_index& index,
                                      const std::string& partition_key,
                                      const std::vector<std::string>& index_keys);

 private:
  using partition_hashes = std::map<std::string, std::vector<std::size_t>>;  // Each is sorted.

  std::map<table_id, partition_hashes> by_index_;
};

}  // namespace tablecast
