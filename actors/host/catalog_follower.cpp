#include "host/catalog_follower.hpp"

#include "catalog/coverage.hpp"
#include "catalog/edit.hpp"
#include "catalog/lineage.hpp"
#include "host/log_gathering.hpp"
#include "host/log_trimming.hpp"
#include "pool/format_1_moves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>

namespace tablecast {
namespace {

/// The table that a record belongs to: the one that it describes, or that one's owner.
table_id owner_of(const table_record& record) { return record.owner.value_or(record.id); }

/// The tables whose records are not the same in both, with their names.
std::map<table_id, std::string> changed_tables(const catalog_snapshot& before,
                                               const catalog_snapshot& after) {
  std::map<table_id, std::string> changed;
  const auto compare = [&](const catalog_snapshot& one, const catalog_snapshot& other) {
    for (const auto& [id, record] : one.table_records()) {
      const auto same = other.table_records().find(id);
      if (same != other.table_records().end() && same->second == record) continue;
      changed[owner_of(*record)] = record->name.substr(0, record->name.find('.'));
    }
  };
  compare(before, after);
  compare(after, before);
  return changed;
}

}  // namespace

future<void> catalog_follower::handle(open_store /*asked*/) {
  const catalog_ptr catalog = co_await context_.workers.run(
      [&] { return catalog_ptr(std::make_shared<const catalog_snapshot>(files_.records.load())); });
  const catalog_ptr empty = context_.map.catalog();
  routes_.update([&](routing_table& routes) { routes.catalog = catalog; });
  co_await pools_.reconcile();
  co_await context_.workers.run([&] {
    files_.directory.mark_upgraded();
    upgrade_move_records(context_.map.pools());
  });
  context_.clock.skip_past(catalog->version().clock);
  context_.clock.now();  // From here on, the monotonic clock tells leaps from time that passes.

  co_await moves_.load();
  co_await erase_dropped_tables();
  for (const auto& [id, name] : changed_tables(*empty, *catalog))
    co_await tables_.reconcile(catalog, id);
  co_await moves_.resolve_within_node();
  if (!context_.nodes.is_in_cluster()) check_every_key_has_a_range();
  for (const range_map::table_ptr& table : context_.map.tables())
    co_await trim_unneeded(context_, table);
  if (context_.nodes.is_in_cluster()) co_await prepare_for_replication();
  publish_tables_to_clients(*catalog);
  opened_.set({});
}

future<void> catalog_follower::prepare_for_replication() {
  co_await context_.workers.run([&] {
    constexpr std::string_view note = "gathered";
    if (files_.records.note(note)) return;
    gather_log_entries(context_.map);
    files_.records.put_note(note, "");
  });
  const result<void> discarded = co_await pools_.discard_leftovers().outcome();
  context_.log.note_outcome("delete a copy that is no longer needed", discarded);
  replicas_.reconcile();
}

future<void> catalog_follower::erase_dropped_tables() {
  const catalog_ptr catalog = context_.map.catalog();
  std::set<table_id> dropped;
  for (const pool_ptr& each : context_.map.pools()) {
    const std::set<table_id> stored =
        co_await context_.workers.run([&] { return each->stored_tables(); });
    if (!stored.empty() && *stored.rbegin() > catalog->last_id()) {
      throw exception(
          errc::corruption,
          fmt::format("pool {} holds a table that the catalog lacks; they may have been "
                      "copied or restored at different times",
                      each->name()));
    }
    std::ranges::copy_if(stored, std::inserter(dropped, dropped.end()),
                         [&](table_id id) { return !catalog->find_table(id); });
  }
  for (const table_id id : dropped) co_await tables_.erase_data(id);
}

void catalog_follower::check_every_key_has_a_range() const {
  for (const range_map::table_ptr& table : context_.map.tables()) {
    std::vector<range_span> spans;
    for (const auto& range : context_.map.ranges_in(region::of_table(table->id)))
      spans.push_back(range->span());
    check_pools_agree(coverage_fault(*table, spans));
  }
}

future<void> catalog_follower::handle(store_catalog_update asked) {
  return store({std::move(asked.update)});
}

future<datetime> catalog_follower::handle(adopt_catalog asked) {
  co_await fetch(asked.source, asked.sequence);
  co_await wait_for(asked.table);
  co_return context_.clock.last_position();
}

future<std::vector<catalog_update>> catalog_follower::handle(get_catalog_updates asked) {
  using updates = std::vector<catalog_update>;
  if (asked.after >= context_.map.catalog()->version().sequence) co_return updates();
  const auto first = std::ranges::find(recent_, asked.after, &catalog_update::after);
  if (first != recent_.end()) co_return updates(first, recent_.end());
  updates whole(1);
  whole[0] = co_await context_.workers.run([&] { return files_.records.contents(); });
  co_return whole;
}

future<void> catalog_follower::handle(suspend_table asked) {
  suspended_.insert(asked.name);
  routes_.update([&](routing_table& routes) { publish_backlog(routes); });
  return ready_future();
}

future<void> catalog_follower::fetch(std::string source, std::uint64_t sequence) {
  const auto own = [&] { return context_.map.catalog()->version().sequence; };

  // The supervisor stores a change just after the coordinator has. Waiting for that costs far less
  // than loading the whole catalog.
  for (const int pause_ms : {0, 10, 30, 100}) {
    if (pause_ms > 0) co_await pause_for(std::chrono::milliseconds(pause_ms), stopping_);
    if (own() < sequence && source != context_.nodes.name()) {
      auto told = co_await context_.nodes.ask<get_catalog_updates>(source, own()).outcome();
      if (!context_.log.note_outcome("get the catalog from another node", told)) break;
      co_await store(std::move(*told));
    }
    if (own() >= sequence) co_return;
  }

  const range_locks::handle turn = co_await loading_.acquire();
  if (own() < sequence) {
    std::vector<catalog_update> whole(1);
    whole[0] = co_await context_.workers.run([&] { return coordinator_.load(); });
    co_await store(std::move(whole));
  }
  if (own() < sequence)
    throw exception(errc::unavailable, "etcd has an older catalog than another node");
}

future<void> catalog_follower::store(std::vector<catalog_update> updates) {
  constexpr std::size_t recent_updates_max = 64;
  const range_locks::handle turn = co_await storing_.acquire();
  for (catalog_update& each : updates) {
    const catalog_ptr before = context_.map.catalog();
    const std::uint64_t reached = before->version().sequence;
    if (each.reaches.sequence <= reached || each.after.value_or(reached) != reached) continue;
    if (each.after && each.after_clock != before->version().clock) continue;

    const auto storing = context_.workers.run([&] {
      if (!each.after) check_lineage(files_.records.contents(), each);
      files_.records.store(each);
      return catalog_ptr(std::make_shared<const catalog_snapshot>(before->with(each)));
    });
    const result<catalog_ptr> next = co_await storing.outcome();
    if (!next)
      routes_.update([&](routing_table& routes) { routes.catalog_failure = next.error(); });
    next.value();
    context_.clock.skip_past(each.reaches.clock);
    follow(*next);

    if (!each.after || !context_.nodes.is_in_cluster()) {
      recent_.clear();
      continue;
    }
    recent_.push_back(std::move(each));
    if (recent_.size() > recent_updates_max) recent_.pop_front();
  }
}

// The supervisor waits for this node until its lease ends, so a table is served as it was until
// then.
void catalog_follower::follow(const catalog_ptr& next) {
  const catalog_ptr before = context_.map.catalog();
  std::vector<table_id> started;
  if (next->version().definitions != before->version().definitions) {
    leaders_.follow(*next);
    std::map<table_id, std::string> changed = changed_tables(*before, *next);
    changed[no_table] = "";
    for (const auto& [id, name] : changed) {
      const auto [entry, is_new] =
          backlog_.try_emplace(id, backlog{name, context_.nodes.membership()->lease_end});
      entry->second.has_changed_again = true;
      if (is_new) started.push_back(id);
    }
  }
  routes_.update([&](routing_table& routes) {
    routes.catalog = next;
    routes.catalog_failure = {};
    publish_backlog(routes);
  });
  note_progress(*next);
  for (const table_id id : started) context_.log.watch("follow the catalog", reconcile(id));

  if (next->version().definitions != before->version().definitions)
    publish_tables_to_clients(*next);
}

void catalog_follower::publish_tables_to_clients(const catalog_snapshot& catalog) const {
  if (!context_.nodes.is_in_cluster()) return;
  cluster_layout routes{.definitions = catalog.version().definitions};
  for (const auto& [id, table] : catalog.table_records()) {
    if (!table->owner && table->ready) routes.tables.push_back({*table});
  }
  for (const pool_record& each : catalog.pools()) {
    const replica_set set = catalog.replicas(each);
    routes.pools[each.id] = {set.leader(), static_cast<bool>(set.log)};
  }
  context_.nodes.cluster().learn(routes);
}

void catalog_follower::publish_backlog(routing_table& routes) const {
  routes.is_reconciled = backlog_.empty();
  routes.outdated_at.clear();
  for (const std::string& name : suspended_) routes.outdated_at[name] = {};
  for (const auto& [id, each] : backlog_) {
    if (id != no_table) routes.outdated_at.emplace(each.name, each.outdated_at);
  }
}

void catalog_follower::note_progress(const catalog_snapshot& catalog) const {
  for (const auto routes = context_.map.current(); const auto& [id, table] : routes->tables) {
    const auto record = table->indexes.empty() ? nullptr : catalog.find_table(id);
    for (const auto& index : table->live_indexes) {
      // What remains of a dropped local index has its id, and a progress of its own.
      const auto is_same = [&](const index_record& each) {
        return each.id == index->record().id && each.is_dropped == index->record().is_dropped;
      };
      if (record && std::ranges::any_of(record->indexes, is_same))
        index->note_stored(*catalog.progress().at(index->record().id));
    }
  }
}

future<void> catalog_follower::reconcile(table_id id) {
  backlog& left = backlog_.at(id);
  while (std::exchange(left.has_changed_again, false) && !stopping_.stop_requested()) {
    // A table's new ranges may be on a new pool.
    const catalog_ptr catalog = context_.map.catalog();
    result<void> outcome = co_await pools_.reconcile().outcome();
    if (id == no_table) replicas_.reconcile();
    if (outcome && id != no_table) outcome = co_await tables_.reconcile(catalog, id).outcome();
    note_progress(*context_.map.catalog());

    left.failure = outcome.error();
    if (context_.log.note_outcome("follow a change of definitions", outcome)) continue;
    left.has_changed_again = true;
    reconciled_.notify_all();
    co_await pause_for(std::chrono::milliseconds(200), stopping_).ready_by(time_point::max());
  }
  backlog_.erase(id);
  routes_.update([&](routing_table& routes) { publish_backlog(routes); });
  reconciled_.notify_all();
}

future<void> catalog_follower::wait_for(table_id table) {
  const catalog_ptr catalog = context_.map.catalog();
  const auto& records = catalog->table_records();
  if (const auto record = records.find(table); record != records.end())
    table = owner_of(*record->second);

  const auto is_done = [&] {
    bool waits = false;
    for (const auto& [id, each] : backlog_) {
      if (table != every_table && id != table && id != no_table) continue;
      result<void>(each.failure).value();
      waits = true;
    }
    return !waits;
  };
  co_await reconciled_.wait_until(time_point::max(), stopping_, is_done);
  if (stopping_.stop_requested()) throw exception(closed_error());
}

future<void> catalog_follower::finish() {
  while (!backlog_.empty()) co_await reconciled_.next_change();
}

}  // namespace tablecast
