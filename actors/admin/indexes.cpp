#include "admin/indexes.hpp"

#include <tablecast/limits.hpp>

#include "admin/tables.hpp"
#include "admin/upkeep.hpp"
#include "index/stored_rows.hpp"
#include "index_key.hpp"
#include "support/failures.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <set>

namespace tablecast {
namespace {

/// A change to a table's record, which nothing else can change meanwhile, nor its ranges.
class table_edit {
 public:
  table_edit(node& store, table_id id)
      : store_(store),
        reserved_(reserve(store, id)),
        lock_(store.definitions),
        before_(store.map.table(id)),
        after_(std::make_shared<served_table>(*before_)) {
    reserved_->check_wanted();
  }

  /// If a rebuild was not committed, the old index takes its name back from the new one.
  ~table_edit() {
    if (!before_) return;
    for (const index_record& index : before_->indexes) {
      if (const auto rows = store_.map.find_table(index.id)) store_.map.put_table(rows);
    }
  }

  served_table& table() const { return *after_; }

  /// Gives the index a place for its rows and a first checkpoint. Until `commit` those are orphans,
  /// which the next opening erases.
  std::shared_ptr<live_index> add(index_record index) {
    index.id = store_.catalog.new_id();
    if (!index.definition.local) create_table(store_, rows_table_for(index), {});
    return follow(index);
  }

  /// Returns the record that the index had.
  index_record remove(table_id id, bool is_dropped = false) {
    const auto found = std::ranges::find(after_->indexes, id, &index_record::id);
    // What remains of a dropped local index has its id.
    if (found == after_->indexes.end() || found->is_dropped != is_dropped) {
      throw exception(errc::index_not_found, "the index has just been dropped or rebuilt");
    }
    index_record removed = std::move(*found);
    after_->indexes.erase(found);
    std::erase_if(after_->live_indexes, [&](const auto& each) { return each->record().id == id; });
    if (removed.definition.local && !removed.is_dropped) {
      index_record remains = removed;
      remains.is_dropped = true;
      follow(remains);
    }
    return removed;
  }

  void commit() {
    store_.catalog.put(*after_);
    std::vector<index_record> orphans;
    for (const auto& index : before_->live_indexes) {
      if (std::ranges::count(after_->live_indexes, index) > 0) continue;
      stop_index(store_, *index);
      if (std::ranges::count(after_->indexes, index->record().id, &index_record::id) == 0) {
        orphans.push_back(index->record());
      }
    }
    serve_under_new_rules(store_, after_);
    for (const auto& index : after_->live_indexes) {
      if (std::ranges::count(before_->live_indexes, index) == 0) store_.indexers.start(index);
    }

    before_.reset();
    lock_.unlock();
    reserved_.reset();
    // The change is made. Whatever of this fails, the next opening does.
    std::ignore = detail::capture<void>([&] {
      for (const index_record& orphan : orphans) erase_index(store_, orphan);
      after_->log->trim(store_.pools.all());
    });
    finish_stored("the change is stored, but not every node follows it yet",
                  [&] { reach_holders(store_, after_->id); });
  }

 private:
  static reservations::handle reserve(node& store, table_id id) {
    reach_holders(store, id);
    return store.reservations.reserve(region::of_table(id));
  }

  table_record rows_table_for(const index_record& index) const {
    table_record rows{index.id, after_->name + "." + index.name};
    rows.owner = after_->id;
    if (index.definition.per_tenant && after_->strategy == sharding::lookup) {
      rows.strategy = sharding::lookup;
      rows.shard_key = shard_key_rule::before_first(std::string(tenant_delimiter));
      rows.lookup_map = after_->lookup_map;
    }
    return rows;
  }

  std::shared_ptr<live_index> follow(const index_record& index) {
    // Nothing after the mark may be trimmed before the index has a cursor of its own.
    const change_log::cursor everything(after_->log, datetime());
    index_progress start{index.id, after_->log->mark(), first_key_of(after_->id)};
    start.last_used = store_.context.clock.wall_time();
    store_.catalog.put(start);
    after_->indexes.push_back(index);
    return after_->add_live_index(index, start, store_.settings.upkeep);
  }

  node& store_;
  reservations::handle reserved_;
  std::unique_lock<std::mutex> lock_;
  range_map::table_ptr before_;
  std::shared_ptr<served_table> after_;
};

bool copies_across_pools(const index_record& index) {
  const index_options& definition = index.definition;
  return !definition.local && !definition.per_tenant && !definition.may_leave_reserved_pools;
}

std::string reservation_problem(const table_record& table, const index_record& index) {
  return fmt::format(
      "{} of table {} would copy entities out of a reserved pool; declare it "
      "per_tenant, or with may_leave_reserved_pools",
      index.name, table.name);
}

bool uses_reserved_pool(const node& store, const table_record& table) {
  if (table.strategy != sharding::lookup) return false;
  return std::ranges::any_of(store.pools.records(), [&](const pool_record& pool) {
    const auto maps = store.lookups.maps_that_name(pool.id);
    return pool.settings.reserved && std::ranges::count(maps, table.lookup_map) > 0;
  });
}

/// Throws if it exists with another definition.
bool has_index(const served_table& table, const index_record& wanted) {
  const auto known = table.find_index(wanted.name);
  if (!known || have_same_definition(known->record(), wanted)) return known != nullptr;
  throw exception(
      errc::already_exists,
      fmt::format("table {} has {} {} with another definition; drop it first, or choose "
                  "a new name",
                  table.name, known->record().is_view ? "a view" : "an index", wanted.name));
}

void check_span(std::string_view what, std::optional<std::chrono::milliseconds> span) {
  if (!span || (span->count() > 0 && *span <= std::chrono::years(100))) return;
  throw exception(errc::invalid_argument, fmt::format("{} must be from 1 ms to 100 years", what));
}

}  // namespace

void serve_under_new_rules(node& store, const range_map::table_ptr& table) {
  const region keys = region::of_table(table->id);
  std::vector<hosted_range> ranges;
  for (const auto& range : store.map.ranges_in(keys)) {
    ranges.push_back({range->descriptor, range->home, table->rules()});
  }
  store.supervisor.replace(keys, ranges);
  std::set<pool_ptr> homes;
  for (const hosted_range& range : ranges) homes.insert(range.home);
  for (const pool_ptr& home : homes) home->drain();
  store.map.put_table(table);
}

std::shared_ptr<live_index> add_index(node& store, std::string_view table, index_record index) {
  const auto known = store.map.table(table);
  if (has_index(*known, index)) return nullptr;
  table_edit edit(store, known->id);
  if (has_index(edit.table(), index)) return nullptr;
  if (std::ranges::count(edit.table().indexes, false, &index_record::is_dropped) >=
      std::ptrdiff_t{limits::indexes_max}) {
    throw exception(errc::limit_reached,
                    fmt::format("a table has at most {} indexes and views", limits::indexes_max));
  }
  if (copies_across_pools(index) && uses_reserved_pool(store, edit.table())) {
    throw exception(errc::invalid_argument, reservation_problem(edit.table(), index));
  }
  auto added = edit.add(std::move(index));
  edit.commit();
  return added;
}

void drop_index(node& store, table_id table, table_id index) {
  table_edit edit(store, table);
  edit.remove(index);
  edit.commit();
}

std::shared_ptr<live_index> rebuild_index(node& store, table_id table, table_id index) {
  table_edit edit(store, table);
  auto added = edit.add(edit.remove(index));
  edit.commit();
  return added;
}

void forget_dropped_index(node& store, table_id table, table_id index) {
  store_progress(store, table);  // Which syncs the erasures.
  table_edit edit(store, table);
  edit.remove(index, /*is_dropped=*/true);
  edit.commit();
}

void set_feed(node& store, std::string_view table,
              std::optional<std::chrono::milliseconds> retention) {
  check_span("a change feed's retention", retention);
  const auto known = store.map.table(table);
  if (known->feed ? known->feed->retention == retention : !retention) return;
  if (known->is_reference && !retention)
    throw exception(errc::in_use, "a reference table is copied through its change feed");
  table_edit edit(store, known->id);
  served_table& changed = edit.table();
  if (!retention) {
    changed.feed.reset();
    changed.feed_cursor.reset();
  } else if (changed.feed) {
    changed.feed->retention = *retention;
  } else {
    changed.feed_cursor = std::make_shared<change_log::cursor>(changed.log, datetime());
    changed.feed = {*retention, changed.log->mark()};
    changed.feed_cursor->advance_to(changed.feed->horizon);
  }
  edit.commit();
}

void set_expiry(node& store, std::string_view table, const expiry_rule& rule) {
  check_span("the age of expiry", rule.age);
  if (!rule.property.empty()) check_property_name(rule.property).value();
  if (is_system_property(rule.property)) {
    throw exception(errc::invalid_argument,
                    rule.property + " cannot say when an entity expires; give an age instead");
  }
  const auto known = store.map.table(table);
  if (known->expiry == rule) return;
  sweep_expired(store, known->id);  // Or what the old rule hides would come back.
  table_edit edit(store, known->id);
  edit.table().expiry = rule;
  edit.commit();
}

void check_indexes_respect_reservation(const node& store, std::string_view map) {
  for (const auto& table : store.map.tables()) {
    if (!boost::iequals(table->lookup_map, map, std::locale::classic())) continue;
    const auto found = std::ranges::find_if(table->indexes, copies_across_pools);
    if (found == table->indexes.end()) continue;
    throw exception(errc::in_use, reservation_problem(*table, *found));
  }
}

}  // namespace tablecast
