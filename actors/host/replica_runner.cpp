#include "host/replica_runner.hpp"

namespace tablecast {

using namespace std::chrono_literals;

void replica_runner::reconcile() {
  if (place_.logs == nullptr || stopping_.stop_requested()) return;
  changed_.notify_all();
  const catalog_ptr catalog = context_.map.catalog();
  for (const pool_record& each : catalog->pools()) {
    if (catalog->replicas_on(context_.nodes.name(), each.id) && !actors_.contains(each.id))
      context_.log.watch("keep a replica", keep(each));
  }
}

future<void> replica_runner::keep(pool_record pool) {
  const address<replica_actor_messages> keeper = spawn_replica_actor(context_, *place_.logs, pool);
  actors_[pool.id] = keeper;
  log_address log;
  while (!stopping_.stop_requested()) {
    const auto set = context_.map.catalog()->replicas_on(context_.nodes.name(), pool.id);
    if (!set) break;
    log = set->log;
    context_.log.watch("tell a replica of its role", keeper.ask(review_role()));
    co_await changed_.next_change().ready_by(time_point::max(), stopping_);
  }

  actors_[pool.id] = {};
  co_await keeper.stop();
  result<void> discarded;
  if (!stopping_.stop_requested()) discarded = co_await discard(pool, log).outcome();
  actors_.erase(pool.id);
  changed_.notify_all();
  // The node may have been given the replica again meanwhile.
  reconcile();
  discarded.value();
}

future<void> replica_runner::discard(pool_record pool, log_address log) {
  co_await pools_.discard(pool).cancelled_by(stopping_);
  if (log && context_.map.catalog()->find_pool(pool.id) == nullptr)
    co_await context_.workers.run([&] { place_.logs->open(log, {})->erase(); });
}

future<describe_replicas::reply> replica_runner::handle(describe_replicas /*asked*/) {
  std::map<pool_id, future<replica_report>> replies;
  for (const auto& [id, keeper] : actors_) {
    if (keeper) replies.emplace(id, keeper.ask(describe_replica()));
  }
  describe_replicas::reply told{{}, place_.own_etcd, is_leaving_};
  if (!has_reached_own_etcd_) told.log_etcd.reset();
  for (const auto& [id, reply] : replies) {
    result<replica_report> report = co_await reply.outcome();
    // An actor that has just ended has no replica to tell of.
    if (report) told.replicas.emplace(id, std::move(*report));
  }
  co_return told;
}

// Otherwise its pools would wait until the node's lease had ended.
future<void> replica_runner::handle(prepare_to_leave /*asked*/) {
  is_leaving_ = true;
  if (std::ranges::none_of(context_.map.pools(), &pool::is_replicated)) co_return;
  const std::string supervisor = context_.nodes.cluster().supervisor().node;
  const future<void> reviewed = context_.nodes.ask<review_replicas>(supervisor);
  co_await reviewed.ready_by(steady_now() + review_replicas::traits.timeout);
  context_.log.watch("hand the node's pools over", reviewed);
}

future<void> replica_runner::keep_maintaining() {
  while (true) {
    std::vector<problem> found;
    if (context_.map.catalog()->has_shared_logs())
      found = co_await context_.workers.run([&] { return place_.logs->maintain(); });
    if (!has_reached_own_etcd_) {
      const log_address any{1, place_.own_etcd};
      const result<void> read =
          co_await context_.workers.run([&] { place_.logs->open(any, {})->read({}); }).outcome();
      has_reached_own_etcd_ = static_cast<bool>(read);
      if (!read) found.push_back({"etcd for the logs", read.error().message()});
    }
    if (!found.empty() || !context_.map.current()->log_problems.empty())
      routes_.update([&](routing_table& routes) { routes.log_problems = found; });
    co_await pause_for(1s, stopping_);
  }
}

future<void> replica_runner::finish() {
  while (!actors_.empty()) co_await changed_.next_change();
}

}  // namespace tablecast
