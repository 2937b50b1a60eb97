#include "supervisor/layout_definitions.hpp"

#include "reads/check.hpp"
#include "supervisor/move_planner.hpp"
#include "supervisor/table_edits.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <chrono>
#include <cstdint>
#include <limits>
#include <set>

namespace tablecast {
namespace {

void check_one_is_open(const std::vector<pool_record>& pools) {
  if (std::ranges::any_of(pools, &pool_record::is_open)) return;
  throw exception(errc::in_use, "a store needs one pool that is neither drained nor reserved");
}

/// Given a map's name, only those count whose tables use it.
bool are_in_place(const catalog_snapshot& catalog, const std::vector<placed_range>& ranges,
                  std::string_view map) {
  std::map<table_id, std::vector<std::string>> boundaries;
  return std::ranges::all_of(ranges, [&](const placed_range& range) {
    const range_span& span = range.span();
    const auto table = catalog.find_table(span.shard.table);
    if (!table || (!map.empty() && table->lookup_map != map)) return true;
    const auto [known, is_new] = boundaries.try_emplace(table->id);
    if (is_new) known->second = catalog.boundaries(*table);
    const auto cut = std::ranges::upper_bound(known->second, span.start);
    return (cut == known->second.end() || *cut >= span.end) &&
           catalog.may_hold(*table, span, range.pool);
  });
}

}  // namespace

future<void> send_decision(const node_context& context, const survey& seen, const decision& decided,
                           bool may_wait) try {
  const auto first =
      std::ranges::lower_bound(seen.ranges, decided.span.first(), {},
                               [](const range_report& each) { return each.span.first(); });
  assert(first != seen.ranges.end());
  return context.nodes.ask<apply_decision>(context.nodes.node_of(first->pool), decided, may_wait);
} catch (const exception& refusal) {
  return future<void>(refusal.error());
}

// Pools.

void layout_definitions::check_new(const pool_options& settings) const {
  result<void>(check_name("pool", settings.name)).value();
  const std::vector<pool_record> known = context_.map.catalog()->pools();
  if (std::ranges::any_of(known, [&](const pool_record& each) {
        return is_same_name(each.settings.name, settings.name);
      }))
    throw exception(errc::already_exists, "pool " + excerpt(settings.name) + " already exists");
  if (known.size() >= limits::pools_max)
    throw exception(errc::limit_reached,
                    fmt::format("a store has at most {} pools", limits::pools_max));
  if (settings.node == context_.nodes.name() ||
      context_.nodes.cluster().descriptor_of(settings.node))
    return;
  if (!context_.nodes.is_in_cluster())
    throw exception(errc::invalid_argument, "the store is no cluster, so a pool names no node");
  throw exception(errc::not_found, "there is no node " + excerpt(settings.node));
}

// The record outlasts the files, so that a later try can delete what a crash leaves.
future<void> layout_definitions::destroy(pool_record pool) {
  co_await context_.nodes.ask<destroy_pool>(pool.settings.node, pool.id).cancelled_by(stopping_);
  co_await catalog_.commit([&](catalog_edit& edit) { edit.erase(pool); });
}

future<void> layout_definitions::finish_removals() {
  const range_locks::handle turn = co_await adding_.acquire();
  for (const catalog_ptr catalog = context_.map.catalog();
       const auto& [id, pool] : catalog->pool_records()) {
    if (pool->is_being_removed()) co_await destroy(*pool);
  }
}

// A node that replaces a removed one asks for its pool, which others have kept meanwhile.
future<bool> layout_definitions::give_back(pool_options settings) {
  const auto find_orphan = [&](const catalog_snapshot& catalog) -> std::optional<pool_record> {
    for (const pool_record& each : catalog.pools()) {
      if (is_same_name(each.settings.name, settings.name) &&
          each.settings.directory == replica_directory(each.id) &&
          !catalog.members().contains(settings.node))
        return each;
    }
    return std::nullopt;
  };
  if (!find_orphan(*context_.map.catalog())) co_return false;

  co_await context_.nodes.with_retries<void>(
      [&] { return context_.nodes.ask<prepare_pool>(settings.node, settings); });
  co_await catalog_.commit([&](catalog_edit& edit) {
    pool_record pool = find_orphan(edit.base()).value();
    edit.put(pool.id, edit.base().replicas(pool));
    pool.settings.node = settings.node;
    pool.settings.directory = settings.directory;
    pool.is_drained = false;
    edit.put(pool);
  });
  co_await catalog_.await_adoption(no_table);
  co_return true;
}

future<void> layout_definitions::handle(add_pool asked) {
  messenger& nodes = context_.nodes;
  pool_record pool{0, std::move(asked.settings), random_number()};
  if (pool.settings.node.empty()) pool.settings.node = nodes.name();
  const range_locks::handle turn = co_await adding_.acquire();
  const bool is_given_back = co_await give_back(pool.settings);
  if (is_given_back) co_return;
  check_new(pool.settings);
  const catalog_ptr catalog = context_.map.catalog();
  for (const auto& [id, earlier] : catalog->pool_records()) {
    if (is_same_name(earlier->settings.name, pool.settings.name)) co_await destroy(*earlier);
  }

  // The directory is found empty before there is a record, so all that is in it later is the
  // pool's.
  co_await nodes.with_retries<void>(
      [&] { return nodes.ask<prepare_pool>(pool.settings.node, pool.settings); });
  co_await catalog_.commit([&](catalog_edit& edit) {
    pool.id = edit.new_id();
    edit.put(pool);
  });
  result<void> added = co_await nodes.ask<create_pool>(pool.settings.node, pool.id).outcome();
  pool.ready = true;
  if (added)
    added = co_await catalog_.commit([&](catalog_edit& edit) { edit.put(pool); }).outcome();
  if (!added && added.error() != errc::outcome_unknown) {
    const result<void> undone = co_await destroy(pool).outcome();
    context_.log.note_outcome("delete a pool that was not added", undone);
  }
  added.value();
  co_await catalog_.await_adoption(no_table);
}

future<void> layout_definitions::handle(configure_pools asked) {
  std::vector<pool_options> missing;
  co_await catalog_.commit([&](catalog_edit& edit) {
    missing.clear();
    std::vector<pool_record> pools = edit.base().pools();
    if (pools.empty() && asked.pools.empty()) asked.pools.push_back({"default"});
    for (pool_options given : asked.pools) {
      const auto known = std::ranges::find_if(pools, [&](const pool_record& each) {
        return is_same_name(each.settings.name, given.name);
      });
      if (known == pools.end()) {
        missing.push_back(given);
        continue;
      }
      given.name = known->settings.name;
      if (given.directory.empty()) given.directory = known->settings.directory;
      if (std::exchange(known->settings, given) != given) edit.put(*known);
    }
    for (const pool_options& each : missing) pools.push_back({0, each, 0, /*ready=*/true});
    check_one_is_open(pools);
  });
  if (context_.settings.read_only) co_return;
  for (const pool_options& each : missing) {
    const add_pool addition{each};
    co_await handle(addition);
  }
}

future<void> layout_definitions::change_pool(
    std::string name, std::function<void(const catalog_snapshot&, pool_record&)> change) {
  co_await catalog_.commit([&](catalog_edit& edit) {
    pool_record pool = edit.base().pool(name);
    change(edit.base(), pool);
    edit.put(pool);
    check_one_is_open(edit.preview().pools());
  });
  co_await await_placement("");
}

future<void> layout_definitions::handle(reserve_pool asked) {
  return change_pool(
      asked.name, [reserved = asked.reserved](const catalog_snapshot& catalog, pool_record& pool) {
        for (const std::string& map : catalog.maps_that_name(pool.id)) {
          if (reserved) check_indexes_respect_reservation(catalog, map);
        }
        pool.settings.reserved = reserved;
      });
}

future<void> layout_definitions::handle(drain_pool asked) {
  const future<void> emptied = change_pool(
      asked.name, [drained = asked.drained](const catalog_snapshot& catalog, pool_record& pool) {
        if (const auto maps = catalog.maps_that_name(pool.id); !maps.empty() && drained) {
          throw exception(errc::in_use,
                          fmt::format("lookup map {} sends keys to pool {}; edit the map first",
                                      maps[0], pool.settings.name));
        }
        pool.is_drained = drained;
      });
  co_await emptied;
  if (!asked.drained) co_return;
  // Its node may now stop for good, and must then have nothing that only it knows.
  const result<void> stored =
      co_await context_.nodes.ask_here<store_consumer_positions>().outcome();
  check_after_storing(stored, "the pool is drained, but may still have consumers' positions");
}

future<void> layout_definitions::handle(remove_pool asked) {
  pool_record pool = context_.map.catalog()->pool(asked.name);
  const auto checked = context_.map.catalog()->pool_records().at(pool.id);
  co_await context_.nodes.ask_here<store_consumer_positions>();
  co_await context_.nodes.ask_here<release_logs>();
  messenger& nodes = context_.nodes;
  const auto check = [&] {
    return nodes.ask<check_pool_removable>(nodes.node_of(pool.id), pool.id).cancelled_by(stopping_);
  };
  co_await nodes.with_retries<void>(check);

  const range_locks::handle turn = co_await adding_.acquire();
  pool.ready = false;
  co_await catalog_.commit([&](catalog_edit& edit) {
    // Ranges may have come to it, if its drain has ended meanwhile.
    if (&edit.base().pool(pool.id) != checked.get() || !pool.is_drained)
      throw exception(errc::in_use, "pool " + pool.settings.name + " has just been changed");
    edit.put(pool);
  });
  co_await catalog_.await_adoption(no_table);
  const result<void> destroyed = co_await destroy(pool).outcome();
  check_after_storing(destroyed, "the pool is removed, but some of its files may be left");
}

// Lookup maps.

future<void> layout_definitions::edit_map(std::string map, entry_maker make) {
  co_await catalog_.commit([&](catalog_edit& edit) {
    std::set<pool_id> checked;
    const auto id_of = [&](std::string_view name) -> std::optional<pool_id> {
      if (name.empty()) return std::nullopt;
      const pool_record& pool = edit.base().pool(name);
      if (pool.settings.reserved && checked.insert(pool.id).second)
        check_indexes_respect_reservation(edit.base(), map);
      if (!pool.is_drained) return pool.id;
      throw exception(errc::invalid_argument, "pool " + pool.settings.name + " is drained");
    };
    map = edit_lookup_map(edit, map, make(id_of));
  });
  co_await await_placement(map);
}

future<void> layout_definitions::handle(assign_keys asked) {
  // Enough to remove every entry, and to add as many others.
  if (asked.edits.size() > 2 * limits::lookup_entries_max) {
    throw exception(errc::limit_reached,
                    fmt::format("an edit has {} entries, and a lookup map at most {}",
                                asked.edits.size(), limits::lookup_entries_max));
  }
  return edit_map(asked.map, [edits = std::move(asked.edits)](const auto& id_of) {
    std::vector<lookup_entry> entries;
    entries.reserve(edits.size());
    for (const auto& [shard_key, pool] : edits) entries.push_back({"", shard_key, id_of(pool)});
    return entries;
  });
}

future<void> layout_definitions::handle(assign_default asked) {
  return edit_map(asked.map, [pool = asked.pool](const auto& id_of) {
    return std::vector<lookup_entry>{{"", std::nullopt, id_of(pool)}};
  });
}

// Placement.

future<void> layout_definitions::await_placement(std::string map) {
  co_await catalog_.await_adoption(no_table);
  const result<void> placed = co_await reconcile_everywhere(map).outcome();
  check_after_storing(placed, "the change is stored, and its ranges will move when they can");
}

bool layout_definitions::may_have_misplaced(const std::string& node, std::string_view map) const {
  const catalog_ptr catalog = context_.map.catalog();
  const auto is_misplaced = [&](const cluster_map::entry& range) {
    const auto table = catalog->find_table(range.span().shard.table);
    return table && range.node == node &&
           (map.empty() ? !catalog->may_hold(*table, range.span(), range.pool)
                        : table->lookup_map == map);
  };
  return std::ranges::any_of(context_.nodes.cluster().ranges_in(region::everything()),
                             is_misplaced);
}

// A drain makes pools change leaders. The old leader and the new one may then both miss a pool,
// or leave a move to be finished a little later. The pauses between the tries add up to 10 s.
future<void> layout_definitions::reconcile_everywhere(std::string map) {
  constexpr int tries_max = 10;
  for (int tries = 1;; ++tries) {
    const bool was_replicated = context_.map.catalog()->has_shared_logs();
    const result<void> asked = co_await ask_nodes_to_reconcile(map).outcome();
    if (!was_replicated && !context_.map.catalog()->has_shared_logs()) co_return asked.value();
    if (asked.error() != errc::unavailable) asked.value();

    const inspect_pools::reply found =
        co_await inspect_everywhere(context_, /*reads_everything=*/false);
    const catalog_ptr catalog = context_.map.catalog();
    if (asked && are_in_place(*catalog, found.ranges, map) &&
        are_in_place(*catalog, found.handed, map))
      co_return;
    if (tries == tries_max) {
      asked.value();
      throw exception(errc::unavailable, "a move is stuck, or the pools keep changing leaders");
    }
    co_await pause_for(std::chrono::milliseconds(10 << tries), stopping_);
  }
}

// A move that began under the old settings may end on a node that has finished, hence two rounds.
future<void> layout_definitions::ask_nodes_to_reconcile(std::string map) {
  messenger& nodes = context_.nodes;
  // The nodes answer this first, so the map is current if one of them then fails.
  context_.log.watch("ask the nodes for their ranges", nodes.refresh_map());
  for (int round = 0; round < (nodes.is_in_cluster() ? 2 : 1); ++round) {
    for (const auto& [node, reply] : nodes.ask_all<reconcile_placement>(map)) {
      const result<void> reconciled = co_await reply.cancelled_by(stopping_).outcome();
      const error failure = retry_pace::final_form(reconciled.error());
      const bool may_be_down = node != nodes.name() && failure == errc::unavailable;
      if (failure && (!may_be_down || may_have_misplaced(node, map))) throw exception(failure);
    }
  }
}

future<void> layout_definitions::handle(rebalance /*asked*/) {
  co_await reconcile_everywhere("");
  survey layout = co_await surveys_.layout(region::everything());
  layout = within_reach(std::move(layout));

  balancing_options at_once;
  at_once.moves_max = std::numeric_limits<std::uint64_t>::max();
  move_planner planner(at_once, layout, std::vector<range_state>(layout.ranges.size()));
  planner.spread_hashed_tables();
  for (const decision& each : planner.decisions())
    co_await send_decision(context_, layout, each, /*may_wait=*/true).cancelled_by(stopping_);
}

}  // namespace tablecast
