#pragma once

#include "data_source.hpp"
#include "rows/range_reader.hpp"

#include <memory>
#include <vector>

namespace tablecast {

/// A snapshot of one range, and the seeks that fall in it. It counts the load that it causes.
/// Failures are exceptions.
struct range_scan {
  std::shared_ptr<const range_snapshot> rows;
  std::shared_ptr<load_meter> meter{};  ///< Null for another node's range, which that node meters.

  /// The partitions to read from `rows`. It may have further ones.
  range_span span = rows->span();
  seek_list seeks{};

  /// Of a range that is on this node. Empty if it has just changed hands.
  static std::optional<range_scan> of(const range_map::range_ptr& range, const range_place& place,
                                      expired_rows expired, const wait_check& check_wanted);

  /// Of the range that is there, on whichever node.
  static range_scan at(data_source& store, const range_place& place,
                       expired_rows expired = expired_rows::show,
                       const wait_check& check_wanted = {});

  scan_progress step(const scan_spec& spec, const scan_quota& quota, std::deque<found_entity>& out);
  std::vector<std::optional<entity>> get_many(const std::vector<entity_key>& keys) const;
};

}  // namespace tablecast
