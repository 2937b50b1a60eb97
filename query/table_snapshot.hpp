#pragma once

#include "stored_rows.hpp"

#include <map>
#include <memory>
#include <mutex>

namespace tablecast {

/// The snapshots of ranges that one call or loop reads from. Each partition is always read from the
/// first snapshot that had it, however its range has since been split, merged or moved. It may also
/// hold ranges of the table's indexes. Thread-safe.
class table_snapshot {
 public:
  /// The snapshot that has the place. If there is none yet, keeps the one that `open` gives.
  range_scan at(const range_place& place, const range_opener& open);

  /// Lets go of the table's ranges that a scan has left behind by the time it is at this partition.
  void release_passed(table_id table, const std::string& partition_key, direction order);

  void clear();

 private:
  using ranges = std::map<position, std::unique_ptr<range_scan>, std::less<>>;

  const range_scan* find(const range_place& place) const;

  std::mutex mutex_;
  ranges held_;  // Their spans do not overlap.
};

}  // namespace tablecast
