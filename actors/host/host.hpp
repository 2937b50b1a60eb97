#pragma once

#include "host/host_files.hpp"
#include "partition/write_path.hpp"
#include "protocol/coordinator.hpp"
#include "reads/cluster_source.hpp"
#include "reads/snapshot_service.hpp"
#include "reads/surveys.hpp"

#include <cstdint>
#include <memory>

namespace tablecast {

/// What the host works with, besides its context. All of it outlives the actor.
struct host_parts {
  range_map& routes;  ///< The host alone publishes these two.
  write_path& writes;
  const host_files& files;
  coordinator& agreed;
  cluster_source& source;
  snapshot_service& snapshots;
  cluster_surveys& surveys;
  log_store* logs = nullptr;  ///< Null outside a cluster.
  std::vector<std::string> log_etcd;
  std::uint64_t cluster = 0;  ///< The cluster's identity.
};

/// Spawns the actor that owns this node's pools, and has it get the messages of `host_interfaces`.
/// It makes the pools match the catalog, keeps their partition actors, and publishes the routing
/// table. Stopping it lets the accepted writes finish, and closes the pools.
std::shared_ptr<mailbox> spawn_host(const node_context& context, const host_parts& parts);

}  // namespace tablecast
