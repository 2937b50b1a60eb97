#pragma once

#include "host/pool_set.hpp"
#include "replica/replica_actor.hpp"

#include <map>

namespace tablecast {

/// Where the node's replicas have their shared logs.
struct log_place {
  log_store* logs = nullptr;          ///< Null outside a cluster.
  std::vector<std::string> own_etcd;  ///< As `node_options::log_etcd`.
};

/// Keeps an actor for each replica that the catalog gives this node, and deletes any other.
class replica_runner final : public replica_messages {
 public:
  replica_runner(const node_context& context, range_map& routes, pool_set& pools, log_place place,
                 std::stop_token stopping)
      : context_(context),
        routes_(routes),
        pools_(pools),
        place_(std::move(place)),
        stopping_(std::move(stopping)) {}

  future<describe_replicas::reply> handle(describe_replicas asked) override;
  future<void> handle(prepare_to_leave asked) override;

  /// Call after each change of definitions, once `pool_set` has followed it.
  void reconcile();

  /// Keeps the logs' etcds small, and publishes their problems.
  future<void> keep_maintaining();

  /// Ends once no actor is left. Request the stop first.
  future<void> finish();

 private:
  future<void> keep(pool_record pool);
  future<void> discard(pool_record pool, log_address log);

  const node_context context_;
  range_map& routes_;
  pool_set& pools_;
  const log_place place_;
  const std::stop_token stopping_;

  /// An address is empty while its replica is being deleted.
  std::map<pool_id, address<replica_actor_messages>> actors_;
  notifier changed_;
  bool is_leaving_ = false;
  bool has_reached_own_etcd_ = place_.own_etcd.empty();
};

}  // namespace tablecast
