#pragma once

#include "membership/node_lease.hpp"

#include <chrono>
#include <map>
#include <string>

namespace tablecast {

/// Exchanges heartbeats with the other nodes. They carry each node's ranges, clock, incarnation and
/// version of the catalog, and so let the cluster go on without its coordinator.
class heartbeats {
 public:
  static constexpr std::chrono::milliseconds interval{500};

  heartbeats(const node_context& context, node_lease& lease) : context_(context), lease_(lease) {}

  /// Call first.
  future<void> start(std::string address);

  /// Sends one to every peer, and acts on the replies. Yields whether some peer has asked this node
  /// to wait, since it has just heard from an earlier run.
  future<bool> exchange();

  heartbeat::reply answer(const heartbeat& received);

  /// Stores the map, and the others' incarnations.
  future<void> save();

 private:
  future<void> renew_lease_if_all_agree();

  const node_context context_;
  node_lease& lease_;
  std::string address_;
  std::map<std::string, incarnation> incarnations_;
  std::map<std::string, time_point> last_heard_;
  /// When the last heartbeat was sent that each peer accepted, having no later definitions.
  std::map<std::string, time_point> accepted_at_;
};

}  // namespace tablecast
