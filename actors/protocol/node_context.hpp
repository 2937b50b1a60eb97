#pragma once

#include "logger.hpp"
#include "protocol/messenger.hpp"
#include "system/actor_system.hpp"
#include "system/fault_hook.hpp"

#include <memory>
#include <string>

namespace tablecast {

/// What every part of a node may use, from any thread. It leads to no actor's state: that is
/// reached through `nodes`, by message.
struct node_context {
  const options& settings;
  const fault_hook& on_work;
  stamp_clock& clock;
  logger& log;
  executor& workers;
  actor_system& actors;
  const range_map& map;
  messenger& nodes;

  /// Logs the event, and has the supervisor keep it. Ends when that has it, or after a moment.
  future<void> report(event happened) const;

  /// The same for the failure of work that nobody asked for, unless its subject has merely gone.
  future<void> report_failure(table_id table, std::string action, const error& failure) const;

  /// This node as it is now, which is also put on the cluster's map. Null until the map has its
  /// address, and so outside a cluster.
  std::shared_ptr<const node_descriptor> describe_node() const;
};

/// False for success, and if the store, the table or the pool has merely gone meanwhile.
bool is_worth_reporting(const error& outcome);

/// For how many intervals of the balancing such work then rests.
inline constexpr int intervals_paused_after_failure = 20;

/// For people.
std::string describe(const table_record& table, const range_span& span);

}  // namespace tablecast
