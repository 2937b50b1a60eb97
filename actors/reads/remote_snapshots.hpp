#pragma once

#include "protocol/node_context.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace tablecast {

/// The snapshots that other nodes keep for this one's readers. Thread-safe.
class remote_snapshots {
 public:
  explicit remote_snapshots(const node_context& context) : context_(context) {}

  /// Blocks.
  std::unique_ptr<range_snapshot> open(const range_place& place, expired_rows expired);

  /// Has the other nodes go on keeping those that are open, used or not.
  void renew();

 private:
  class snapshot;

  const node_context context_;
  std::mutex mutex_;
  std::map<std::string, std::set<snapshot_id>> open_;  // By node.
};

}  // namespace tablecast
