#pragma once

#include "supervisor/node.hpp"

#include <memory>
#include <optional>

namespace tablecast {

/// A table's whole change log, for its readers: in all the pools, and in a cluster on all the nodes
/// that have its ranges. `change_log` has the contracts. Failures are exceptions.
class table_log {
 public:
  using time_point = std::chrono::steady_clock::time_point;

  table_log(const node& store, std::shared_ptr<change_log> local)
      : store_(store), local_(std::move(local)) {}

  datetime last_written() const;
  datetime last_begun() const;

  /// A position through which `read` misses no entry.
  datetime readable() const;

  /// A position that every write that begins from now on is after.
  datetime now() const;

  bool wait_past(datetime position, time_point until) const;
  bool wait_for_writes_in_flight(time_point until) const;

  std::optional<datetime> last_entry(datetime through) const;
  datetime read(datetime after, datetime through, const change_log::visitor& visit) const;

 private:
  log_end end_in_cluster() const { return store_.peers->end_of_log(local_->table()); }
  datetime close_through(datetime position) const;

  const node& store_;
  std::shared_ptr<change_log> local_;
};

}  // namespace tablecast
