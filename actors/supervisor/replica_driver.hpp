#pragma once

#include "supervisor/balancer.hpp"
#include "supervisor/catalog_writer.hpp"
#include "supervisor/replica_policy.hpp"

namespace tablecast {

/// Asks the nodes about their replicas, and stores what the policy decides. The hosts do the rest.
class replica_driver {
 public:
  replica_driver(const node_context& context, catalog_writer& catalog, const balancer& loads,
                 std::stop_token stopping)
      : context_(context), catalog_(catalog), loads_(loads), stopping_(std::move(stopping)) {}

  /// Reviews a few times a second, and at once when a node's lease has ended.
  future<void> run();

  /// Ends once the changes are stored.
  future<void> review();

 private:
  future<replica_survey> survey_replicas();

  /// Yields those that it has stored, since their pools were still as the policy had found them.
  future<std::vector<replica_change>> store(std::vector<replica_change> changes);

  const node_context context_;
  catalog_writer& catalog_;
  const balancer& loads_;
  const std::stop_token stopping_;
  replica_policy policy_{context_.settings};
  range_locks reviews_;
};

}  // namespace tablecast
