#pragma once

#include <tablecast/entity.hpp>

#include "pool/range.hpp"
#include "rocks/database.hpp"

#include <deque>
#include <vector>

namespace tablecast {

/// The keys from `low` up to, but not including, `high`.
struct seek {
  entity_key low;
  entity_key high;

  bool is_in_one_partition() const { return low.partition_key == high.partition_key; }
  bool is_point() const { return is_in_one_partition() && high.row_key == successor(low.row_key); }

  bool operator==(const seek&) const = default;
};

/// The seeks that a scan has yet to make, in the order in which it makes them.
///
/// A *boundary* divides the keys that a scan has passed from the rest. Ascending, it is the first
/// of the rest; descending, the rest lie below it.
class seek_list {
 public:
  seek_list() = default;

  /// `seeks` are disjoint and in key order.
  seek_list(const std::vector<seek>& seeks, direction order);

  direction order() const { return order_; }
  bool empty() const { return seeks_.empty(); }
  const seek& next() const { return seeks_.front(); }
  void pop() { seeks_.pop_front(); }

  /// It must not be empty.
  bool is_in_one_partition() const {
    return seeks_.front().is_in_one_partition() && seeks_.back().is_in_one_partition() &&
           seeks_.front().low.partition_key == seeks_.back().low.partition_key;
  }

  const entity_key& boundary() const { return ascending() ? next().low : next().high; }

  /// The boundary that leaves `key` as the first of the rest.
  entity_key boundary_before(entity_key key) const;

  /// The boundary that skips a partition's local index rows and claims, which follow its entities.
  entity_key boundary_past_local_rows(const std::string& partition_key) const {
    return ascending() ? entity_key{successor(partition_key), ""}
                       : entity_key{partition_key, end_of_keys};
  }

  /// Drops the keys before the boundary.
  void advance_to(const entity_key& boundary);

  /// Removes and returns the keys up to the far end of a range.
  seek_list take_through(const range_span& range);

  void serialize(auto& archive) { archive(seeks_, order_); }

 private:
  bool ascending() const { return order_ == direction::ascending; }

  std::deque<seek> seeks_;
  direction order_ = direction::ascending;
};

}  // namespace tablecast
