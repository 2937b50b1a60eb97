#pragma once

#include "catalog/catalog.hpp"
#include "protocol/coordinator.hpp"
#include "reads/surveys.hpp"

#include <cstdint>
#include <memory>

namespace tablecast {

/// What the supervisor works with, besides its context. All of it outlives the actor.
struct supervisor_parts {
  coordinator& agreed;
  const catalog& records;
  data_source& source;
  cluster_surveys& surveys;
  const std::filesystem::path& directory;
  log_store* logs = nullptr;  ///< Null outside a cluster.
};

/// Spawns the actor that alone changes the catalog in this term, and has it get the messages of
/// `supervisor_interfaces` until it ends. It balances the load, keeps the index actors, and drives
/// each change that the catalog holds to its end.
std::shared_ptr<mailbox> spawn_supervisor(const node_context& context,
                                          const supervisor_parts& parts, std::uint64_t term);

}  // namespace tablecast
