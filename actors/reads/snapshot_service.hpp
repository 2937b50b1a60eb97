#pragma once

#include "protocol/node_context.hpp"
#include "range_scan.hpp"

#include <chrono>
#include <map>
#include <mutex>
#include <stop_token>
#include <utility>

namespace tablecast {

/// The snapshots that this node keeps for readers on others. Thread-safe.
class snapshot_service final : public snapshot_messages {
 public:
  /// A reader renews its snapshots far more often than this.
  static constexpr std::chrono::seconds timeout{15};

  snapshot_service(const node_context& context, std::stop_token closing)
      : context_(context), closing_(std::move(closing)) {}

  future<open_snapshot::reply> handle(open_snapshot asked) override;
  future<void> handle(renew_snapshots asked) override;
  future<void> handle(close_snapshot asked) override;
  future<get_entities::reply> handle(get_entities asked) override;
  future<get_rows::reply> handle(get_rows asked) override;
  future<scan_entities::reply> handle(scan_entities asked) override;
  future<scan_rows::reply> handle(scan_rows asked) override;

  void close_unused_since(time_point then);

 private:
  struct kept_snapshot {
    range_scan rows;
    time_point used_at;
  };

  /// A copy, since a page that is sent again may overlap its first try.
  range_scan use(snapshot_id id);

  const node_context context_;
  job_queue readers_{context_.workers, /*width=*/128};
  const std::stop_token closing_;
  std::mutex mutex_;
  // The ids start anywhere, so that one from before a restart means nothing.
  snapshot_id last_id_ = random_number() / 2;
  std::map<snapshot_id, kept_snapshot> kept_;
};

}  // namespace tablecast
