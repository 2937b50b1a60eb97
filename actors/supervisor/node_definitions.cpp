#include "supervisor/node_definitions.hpp"

#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

/// The set without that node. The pool is lost unless a complete replica is left.
replica_set without(replica_set set, const std::string& node) {
  if (set.contains(node)) set.remove(node);
  if (set.is_beyond_repair()) return {{}, {}, /*is_vacant=*/true, set.epoch, set.log};
  return set;
}

std::set<pool_id> pools_lost_with(const catalog_snapshot& catalog, const std::string& node) {
  std::set<pool_id> lost;
  for (const pool_record& each : catalog.pools()) {
    if (without(catalog.replicas(each), node).is_lost()) lost.insert(each.id);
  }
  return lost;
}

/// A pool of that node becomes the own pool of another, which keeps it where it has it.
void take_from_pools(catalog_edit& edit, const std::string& node) {
  for (const auto& [id, stored] : edit.base().pool_records()) {
    pool_record pool = *stored;
    const bool is_own = pool.settings.node == node;
    if (!pool.ready) {
      if (is_own) edit.erase(pool);
      continue;
    }

    const replica_set left = without(edit.base().replicas(pool), node);
    if (left != edit.base().replicas(pool)) edit.put(id, left);
    if (!is_own || left.is_lost()) continue;
    pool.settings.node = left.nodes.front();
    pool.settings.directory = replica_directory(id);
    edit.put(pool);
  }
}

}  // namespace

future<void> node_definitions::handle(set_copies asked) {
  if (!context_.nodes.is_in_cluster())
    throw exception(errc::invalid_argument, "the store is no cluster, and so has one copy");
  result<void>(check_copies(asked.copies)).value();
  co_await catalog_.commit([&](catalog_edit& edit) {
    if (edit.base().copies() != asked.copies) edit.set_copies(asked.copies);
  });
  co_await catalog_.await_adoption(no_table);
}

std::string node_definitions::node_called(std::string_view name) const {
  const catalog_ptr catalog = context_.map.catalog();
  std::set<std::string> known = catalog->members();
  for (const auto& [id, pool] : catalog->pool_records()) known.insert(pool->settings.node);
  for (const std::string& each : context_.nodes.cluster().nodes()) known.insert(each);
  for (const std::string& each : known) {
    if (!each.empty() && is_same_name(each, name)) return each;
  }
  throw exception(errc::not_found, "there is no node " + excerpt(name));
}

future<void> node_definitions::handle(drain_node asked) {
  const std::string node = node_called(asked.name);
  for (const pool_record& each : context_.map.catalog()->pools()) {
    if (each.settings.node != node) continue;
    const drain_pool one{each.settings.name, asked.drained};
    co_await layout_.handle(one);
  }
  if (asked.drained) co_await await_replicas_leaving(node);
}

future<void> node_definitions::await_replicas_leaving(std::string node) {
  while (true) {
    const catalog_ptr catalog = context_.map.catalog();
    const auto is_shared_here = [&](const pool_record& each) {
      const replica_set set = catalog->replicas(each);
      return set.log && set.contains(node);
    };
    const std::set<std::string> open = catalog->open_nodes();
    if (open.contains(node) || std::ranges::none_of(catalog->pools(), is_shared_here)) co_return;

    const auto up =
        std::ranges::count_if(open, std::bind_front(&messenger::is_up, &context_.nodes));
    if (std::cmp_less(up, catalog->copies_wanted())) {
      throw exception(errc::outcome_unknown,
                      "the node is drained, but its copies can move only once more nodes are up");
    }
    check_after_storing(co_await pause_for(50ms, stopping_).outcome(),
                        "the node is drained, and its copies will move when they can");
  }
}

void node_definitions::check_loss_is_accepted(const std::set<pool_id>& lost,
                                              const remove_node& asked) const {
  constexpr std::size_t listed_max = 50;
  const catalog_ptr catalog = context_.map.catalog();
  for (const pool_id id : lost) {
    if (const auto maps = catalog->maps_that_name(id); !maps.empty()) {
      throw exception(errc::in_use,
                      fmt::format("lookup map {} sends keys to pool {}; edit the map first",
                                  maps[0], catalog->pool(id).settings.name));
    }
  }
  const auto stays_open = [&](const pool_record& each) {
    return each.is_open() && !lost.contains(each.id);
  };
  if (std::ranges::none_of(catalog->pools(), stays_open))
    throw exception(errc::in_use, "a store needs one pool that is neither drained nor reserved");
  if (asked.settings.accept_loss || !asked.settings.restore_from.empty()) return;

  std::vector<std::string> named = losses_.describe_ranges_in(lost);
  if (named.empty()) return;
  if (const std::size_t count = named.size(); count > listed_max) {
    named.resize(listed_max);
    named.push_back(fmt::format("{} more", count - listed_max));
  }
  throw exception(errc::in_use,
                  fmt::format("no other node has a copy of these ranges: {}; restore them from a "
                              "backup (--restore DIR), or accept their loss (--accept-loss)",
                              fmt::join(named, "; ")));
}

future<remove_node::reply> node_definitions::handle(remove_node asked) {
  const range_locks::handle turn = co_await removing_.acquire();
  const std::string node = node_called(asked.name);
  // The lease of a node that has just died has yet to end.
  for (const time_point give_up = steady_now() + 2 * definitions_lease;
       context_.nodes.is_up(node);) {
    if (steady_now() > give_up)
      throw exception(errc::in_use, "node " + node + " is up; drain it, and stop it first");
    co_await pause_for(50ms, stopping_);
  }
  const std::set<pool_id> lost = pools_lost_with(*context_.map.catalog(), node);
  co_await context_.nodes.refresh_map().ready_by(steady_now() + 1s);
  check_loss_is_accepted(lost, asked);
  if (!lost.empty()) co_await losses_.check_backup(asked.settings);

  // First, so that the node cannot come back to what is taken from it.
  co_await context_.workers.run([&] { coordinator_.forget(node); });
  catalog_.give_up_on(node);
  co_await catalog_.commit([&](catalog_edit& edit) {
    if (pools_lost_with(edit.base(), node) != lost)
      throw exception(errc::unavailable, "a copy has just been lost or made; try again");
    take_from_pools(edit, node);
  });
  co_await catalog_.await_adoption(no_table);
  if (lost.empty()) co_return remove_node::reply();

  result<remove_node::reply> replaced = co_await losses_.replace(asked.settings).outcome();
  if (replaced) co_return replaced;
  throw exception(
      errc::outcome_unknown,
      "the node is given up, but its ranges have yet to be replaced; repeat the call: " +
          replaced.error().message());
}

}  // namespace tablecast
