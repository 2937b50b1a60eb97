#pragma once

#include "protocol/node_context.hpp"

#include <optional>
#include <stop_token>
#include <utility>

namespace tablecast {

/// This node's part of each table's change log, for readers on any node. Thread-safe.
class log_service final : public log_messages {
 public:
  log_service(const node_context& context, std::stop_token closing)
      : context_(context), closing_(std::move(closing)) {}

  future<log_end> handle(get_log_end asked) override;
  future<read_log_entries::reply> handle(read_log_entries asked) override;
  future<void> handle(watch_log_entries asked) override;
  future<std::optional<datetime>> handle(find_last_entry asked) override;
  future<find_consumer_positions::reply> handle(find_consumer_positions asked) override;
  future<std::optional<datetime>> handle(await_index_position asked) override;

  /// A follower must not act on what a power cut could undo.
  future<void> sync_buffered_writes() const;

  /// Ends once no node that takes one of the table's pools over can write at that position or
  /// before it. The clock must have reached it.
  future<void> secure_position(table_id table, datetime position) const;

 private:
  /// Returns a pool that has some of the part. Throws `errc::moved` unless all of it is here.
  pool_ptr check_held(const log_part& part) const;
  static pool_ptr check_held(const routing_table& routes, const log_part& part);

  const node_context context_;
  job_queue readers_{context_.workers, /*width=*/128};
  const std::stop_token closing_;
};

}  // namespace tablecast
