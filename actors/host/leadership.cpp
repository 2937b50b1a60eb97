#include "host/leadership.hpp"

#include <cassert>

namespace tablecast {
namespace {

bool is_led(const catalog_snapshot& catalog, const std::string& node, const pool& led) {
  const auto set = catalog.replicas_on(node, led.id());
  return set && set->is_led_by(node) && set->epoch == led.epoch();
}

std::vector<std::vector<range_descriptor>> unclaimed_in(const pool& led,
                                                        const catalog_snapshot& catalog) {
  std::vector<std::vector<range_descriptor>> unclaimed;
  for (const auto& [id, table] : catalog.table_records()) {
    if (!catalog.find_table(id)) continue;
    const region shards = region::of_shards(id, 0, table->shards);
    auto ranges = led.unclaimed_of(initial_ranges_in(catalog, shards));
    if (!ranges.empty()) unclaimed.push_back(std::move(ranges));
  }
  return unclaimed;
}

}  // namespace

future<void> leadership::handle(lead_pool asked) {
  pool_ptr led;
  contents found = co_await context_.workers.run([&] {
    led = closed_on_worker(std::make_unique<pool>(asked.stored, asked.epoch, asked.log),
                           context_.workers);
    return contents{led->stored_ranges(), led->stored_moves(), led->stored_tables(),
                    stored_intents(led->data(), region::everything())};
  });

  // The pool may have been written under any rules that the catalog has, so the tables must follow
  // it first. None may be changing, or it would miss the pool's ranges.
  messenger& nodes = context_.nodes;
  for (bool is_settled = false; !is_settled;) {
    const auto is_cleared = [&] { return moves_.pools_resigning == 0; };
    co_await cleared_.wait_until(time_point::max(), stopping_, is_cleared);
    const catalog_ptr catalog = context_.map.catalog();
    co_await nodes.ask_here<adopt_catalog>(nodes.name(), catalog->version().sequence, every_table);
    found.unclaimed = co_await context_.workers.run([&] { return unclaimed_in(*led, *catalog); });

    const auto routes = context_.map.current();
    is_settled = routes->is_reconciled && is_cleared() &&
                 routes->catalog->version().definitions == catalog->version().definitions;
  }

  if (stopping_.stop_requested()) throw exception(closed_error());
  if (!is_led(*context_.map.catalog(), nodes.name(), *led))
    throw exception(errc::moved, "another node leads the pool by now");
  serve(led, found);
}

void leadership::serve(const pool_ptr& led, const contents& found) {
  assert(!context_.map.find_pool(led->id()));
  routes_.update([&](routing_table& routes) { routes.pools[led->id()] = led; });
  for (const move_record& each : found.moves) moves_.add(led->id(), each);

  std::map<table_id, std::vector<range_descriptor>> ranges;
  for (const range_descriptor& each : found.ranges) ranges[each.span.shard.table].push_back(each);
  for (const std::vector<range_descriptor>& initial : found.unclaimed) {
    std::ranges::copy(initial, std::back_inserter(ranges[initial.front().span.shard.table]));
    context_.log.watch("store the first ranges of a table",
                       led->apply_eventually(claim_of(initial)));
  }

  for (const table_id id : found.tables) {
    if (context_.map.find_table(id)) continue;
    context_.log.watch("erase the rows of a dropped table",
                       led->apply_eventually(moves_.erase_table(led->id(), id)));
    ranges.erase(id);
  }

  // An index's batch from before this catalog may have been overtaken under the last leader.
  const fencing_token latest{context_.nodes.cluster().supervisor().term,
                             context_.map.catalog()->version().clock};
  for (auto& [id, descriptors] : ranges) {
    const range_map::table_ptr table = context_.map.table(id);
    partitions_.note_batch(id, latest);
    table->log->mark();
    for (const range_descriptor& each : descriptors)
      partitions_.intents().replace(each.span, found.intents);
    partitions_.add(led, table->rules(), std::move(descriptors));
  }
  context_.log.write({log_level::info, "leading", "serving pool " + led->name()});
}

void leadership::follow(const catalog_snapshot& catalog) {
  for (const pool_ptr& each : context_.map.pools()) {
    // A restored etcd must not make a node drop a pool that it has never heard of.
    if (!catalog.pool_records().contains(each->id()) && each->id() > catalog.last_id()) continue;
    if (!is_led(catalog, context_.nodes.name(), *each)) resign(each);
  }
}

future<void> leadership::handle(resign_pool asked) {
  if (const pool_ptr led = context_.map.find_pool(asked.pool)) resign(led);
  while (draining_.contains(asked.pool)) co_await cleared_.next_change();
}

void leadership::resign(const pool_ptr& led) {
  const pool_id id = led->id();
  draining_.insert(id);
  const auto drain = [](leadership* self, pool_id drained, future<void> writes) -> future<void> {
    co_await writes;
    self->draining_.erase(drained);
    self->cleared_.notify_all();
  };
  context_.log.watch("finish a pool's writes", drain(this, id, led->resign()));

  std::set<table_id> tables;
  for (const auto& range : context_.map.ranges_in(region::everything())) {
    if (range->home == led) tables.insert(range->span().shard.table);
  }
  std::vector<future<void>> actors;
  for (const table_id table : tables) {
    actors.push_back(partitions_.withdraw(led, table));
    if (const auto served = context_.map.find_table(table)) served->log->wake_followers();
  }
  routes_.update([&](routing_table& routes) { routes.pools.erase(id); });

  for (const auto& [home, move] : moves_.entries) {
    if (home == id) tables.insert(move.range.span.shard.table);
  }
  moves_.forget_pool(id);
  context_.log.watch("give a pool up", clear_up(id, std::move(tables), std::move(actors)));
}

// A split or move of one of its ranges may still be under way, and would undo a new owner's routes.
future<void> leadership::clear_up(pool_id id, std::set<table_id> tables,
                                  std::vector<future<void>> actors) {
  ++moves_.pools_resigning;
  const std::shared_ptr<void> end(nullptr, [&](void* /*none*/) {
    moves_.forget_pool(id);
    --moves_.pools_resigning;
    cleared_.notify_all();
  });
  const error reason(errc::moved, "the range's pool has left this node");
  for (const table_id table : tables) {
    const region keys = region::of_table(table);
    const range_locks::handle departures = co_await moves_.departures.acquire(keys, reason);
    const range_locks::handle arrivals = co_await moves_.arrivals.acquire(keys);
  }
  co_await when_all(actors);
}

future<void> leadership::finish() {
  while (moves_.pools_resigning > 0 || !draining_.empty()) co_await cleared_.next_change();
}

}  // namespace tablecast
