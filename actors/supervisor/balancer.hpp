#pragma once

#include "reads/surveys.hpp"
#include "supervisor/policy.hpp"

#include <map>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// Once an interval, takes the nodes' reports of load, and has them carry out what the policy
/// decides.
class balancer {
 public:
  balancer(const node_context& context, cluster_surveys& surveys, std::stop_token stopping)
      : context_(context), surveys_(surveys), stopping_(std::move(stopping)) {}

  future<void> run();

  /// From the last survey.
  const std::vector<advice>& current_advice() const { return advice_; }

  /// From the last survey.
  const std::map<pool_id, double>& operations_by_pool() const { return operations_by_pool_; }

 private:
  future<void> review();

  /// The survey need last only until the call returns.
  future<void> carry_out(const survey* seen, decision decided);

  /// Records a failure as an event, and pauses all changes for a while.
  future<void> note_outcome(table_id table, std::string action, const error& outcome);

  const node_context context_;
  const balancing_options& rules_ = context_.settings.balancing;
  cluster_surveys& surveys_;
  const std::stop_token stopping_;

  balancing_policy policy_{rules_};
  time_point skip_until_{};
  time_point last_skipped_{};
  time_point paused_until_{};
  std::map<range_span, pool_id> moving_;
  std::vector<advice> advice_;
  std::map<pool_id, double> operations_by_pool_;
};

}  // namespace tablecast
