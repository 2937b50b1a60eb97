#pragma once

#include "protocol/node_context.hpp"

namespace tablecast {

/// Reads this node's replicas for other nodes. Thread-safe.
class replica_service final : public replica_read_messages {
 public:
  replica_service(const node_context& context, std::stop_token closing)
      : context_(context), closing_(std::move(closing)) {}

  future<replica_chunk> handle(read_replica asked) override;
  future<std::uint64_t> handle(digest_replica asked) override;

 private:
  replica_ptr replica_of(pool_id pool) const;

  const node_context context_;
  const std::stop_token closing_;
};

/// A fault for each standby that differs from a pool which this node leads. It passes over those
/// that are down or not complete. It blocks.
std::vector<std::string> compare_replicas(const node_context& context, const std::stop_token& stop);

}  // namespace tablecast
