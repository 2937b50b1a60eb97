#include "supervisor/replica_driver.hpp"

namespace tablecast {

using namespace std::chrono_literals;

future<void> replica_driver::run() {
  std::set<std::string> live;
  for (time_point due; true; co_await pause_until_tick(50ms, stopping_)) {
    const auto status = context_.nodes.membership();
    if (std::exchange(live, status->live_nodes) == live && steady_now() < due) continue;
    const result<void> reviewed = co_await review().outcome();
    context_.log.note_outcome("look after the pools' copies", reviewed);
    due = steady_now() + 250ms;
  }
}

// A frozen node must not hold up the failover of another, or its own.
future<replica_survey> replica_driver::survey_replicas() {
  std::map<std::string, future<describe_replicas::reply>> replies;
  for (const auto status = context_.nodes.membership(); const auto& node : status->live_nodes)
    replies.emplace(node, context_.nodes.ask<describe_replicas>(node));

  replica_survey seen{steady_now(), {}, loads_.operations_by_pool()};
  for (const auto& [node, reply] : replies) {
    result<describe_replicas::reply> told =
        co_await reply.expiring_at(seen.now + 400ms).cancelled_by(stopping_).outcome();
    seen.nodes[node] = told ? std::optional(std::move(*told)) : std::nullopt;
  }
  co_return seen;
}

future<std::vector<replica_change>> replica_driver::store(std::vector<replica_change> changes) {
  co_await catalog_.commit([&](catalog_edit& edit) {
    std::erase_if(changes, [&](const replica_change& each) {
      const pool_record* pool = edit.base().find_pool(each.pool);
      return pool == nullptr || edit.base().replicas(*pool) != each.before;
    });
    for (const replica_change& each : changes) edit.put(each.pool, each.after);
  });
  co_return changes;
}

future<void> replica_driver::review() {
  const range_locks::handle turn = co_await reviews_.acquire();
  const catalog_ptr catalog = context_.map.catalog();
  if (catalog->copies_wanted() == 1 && !catalog->has_shared_logs()) co_return;
  // The list of the nodes that have a lease would be out of date.
  if (context_.nodes.membership()->coordinator_failure) co_return;
  const replica_survey seen = co_await survey_replicas();

  // A leader serves reads for as long as its definitions count as the latest. So a pool is first
  // left without one, until every node has heard of that or has lost its lease.
  std::vector<replica_change> changes = policy_.review(*catalog, seen);
  std::vector<replica_change> vacancies;
  for (replica_change& each : changes) {
    if (each.after.epoch == each.before.epoch) continue;
    vacancies.push_back({each.pool, each.before, each.before, "", ""});
    each.before.is_vacant = vacancies.back().after.is_vacant = true;
  }
  if (!vacancies.empty()) {
    co_await store(vacancies);
    co_await catalog_.await_adoption(no_table);
  }

  const std::vector<replica_change> stored = co_await store(std::move(changes));
  if (stored.empty()) co_return;
  context_.log.watch("tell the nodes of their copies", catalog_.await_adoption(no_table));
  for (const replica_change& each : stored) {
    const event happened{0, {}, event_kind::replication, "", each.action, each.reason};
    context_.log.watch("record an event", context_.report(happened));
  }
}

}  // namespace tablecast
