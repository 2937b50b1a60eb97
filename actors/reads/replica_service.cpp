#include "reads/replica_service.hpp"

#include <fmt/format.h>

namespace tablecast {

using namespace std::chrono_literals;

replica_ptr replica_service::replica_of(pool_id pool) const {
  const auto routes = context_.map.current();
  const auto found = routes->replicas.find(pool);
  if (found != routes->replicas.end()) return found->second;
  throw exception(errc::unavailable, "the node has no open copy of the pool");
}

future<replica_chunk> replica_service::handle(read_replica asked) {
  return context_.workers.run_blocking([source = replica_of(asked.pool), asked] {
    return read_chunk(*source, asked.log, asked.from);
  });
}

future<std::uint64_t> replica_service::handle(digest_replica asked) {
  const replica_ptr source = replica_of(asked.pool);
  database::snapshot at;
  for (const time_point give_up = steady_now() + 10s;
       !(at = source->take_requested_snapshot(asked.token));) {
    if (steady_now() > give_up || !source->state().is_complete())
      throw exception(errc::unavailable, "the copy is far behind its leader");
    co_await pause_for(20ms, closing_);
  }
  const std::uint64_t digest =
      co_await context_.workers.run_blocking([&] { return digest_of(*source, at, closing_); });
  co_return digest;
}

// The request passes through the log, so each replica takes its snapshot after the same record.
std::vector<std::string> compare_replicas(const node_context& context,
                                          const std::stop_token& stop) {
  messenger& nodes = context.nodes;
  std::vector<std::string> faults;
  for (const pool_ptr& led : context.map.pools()) {
    const auto set = context.map.catalog()->replicas_on(nodes.name(), led->id());
    if (!set || !led->is_replicated()) continue;

    const std::uint64_t token = random_number();
    const result<void> requested = led->apply(replica::snapshot_request(token)).wait();
    if (!requested) throw exception(errc::unavailable, requested.error().message());

    std::map<std::string, future<std::uint64_t>> digests;
    for (const std::string& node : set->nodes) {
      if (node != nodes.name() && nodes.is_up(node))
        digests.emplace(node, nodes.ask<digest_replica>(node, led->id(), token));
    }
    const std::uint64_t own = nodes.ask_here<digest_replica>(led->id(), token).get();
    for (const auto& [node, reply] : digests) {
      const result<std::uint64_t> theirs = reply.cancelled_by(stop).wait();
      const std::string subject = fmt::format("pool {}: the copy on node {}", led->name(), node);
      if (theirs && *theirs != own) {
        faults.push_back(fmt::format("{} differs from that on node {}", subject, nodes.name()));
      } else if (theirs.error() == errc::corruption || theirs.error() == errc::io_error) {
        faults.push_back(subject + " is damaged: " + theirs.error().message());
      } else {
        context.log.note_outcome("compare a copy with its leader", theirs);
      }
    }
  }
  return faults;
}

}  // namespace tablecast
