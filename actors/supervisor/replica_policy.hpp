#pragma once

#include <tablecast/options.hpp>

#include "catalog/snapshot.hpp"
#include "protocol/replica_messages.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// What the supervisor knows of the replicas at one moment.
struct replica_survey {
  time_point now{};
  /// The nodes that have a lease, with their answers.
  std::map<std::string, std::optional<describe_replicas::reply>> nodes{};
  std::map<pool_id, double> operations_per_second{};
};

struct replica_change {
  pool_id pool = 0;
  replica_set before;
  replica_set after;  ///< With a later epoch, if the pool is to get a leader.
  std::string action;
  std::string reason;
};

/// Decides where each pool's replicas are, and which leads. It is a function of the surveys and of
/// their times, so that tests can run it on a simulated clock.
class replica_policy {
 public:
  explicit replica_policy(const options& settings) : settings_(settings) {}

  /// At most one change for each pool.
  std::vector<replica_change> review(const catalog_snapshot& catalog, const replica_survey& seen);

 private:
  class pool_review;

  /// What the pools' reviews share, and keep up to date for each other.
  struct round {
    const catalog_snapshot& catalog;
    const replica_survey& seen;
    std::set<std::string> open_nodes;
    std::size_t copies = 1;
    bool reaches_most = false;  ///< Whether most of the nodes that have a lease have answered.
    bool is_calm = false;       ///< Whether all members have, and none is leaving.
    std::map<std::string, std::size_t> replicas_held{};
    std::map<std::string, double> load_led{};
  };

  double weight_of(const replica_survey& seen, pool_id pool) const;
  void count(round& shared, pool_id pool, const replica_set& set, int sign) const;

  const options& settings_;
  std::map<std::pair<pool_id, std::string>, time_point> failing_since_;
  std::map<pool_id, time_point> led_since_;
};

}  // namespace tablecast
