#include "supervisor/feed_definitions.hpp"

#include "protocol/consumers.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>

namespace tablecast {
namespace {

bool are_declared_alike(const consumer_record& a, const consumer_record& b) {
  return a.id == b.id && a.lag_max == b.lag_max;
}

}  // namespace

future<void> feed_definitions::handle(set_feed asked) {
  const std::optional<std::chrono::milliseconds> retention = asked.retention;
  if (retention) check_time_span("a change feed's retention", *retention);
  const auto is_as_asked = [retention](const table_record& table) {
    return table.feed ? table.feed->retention == retention : !retention;
  };
  const auto known = context_.map.catalog()->table(asked.table);
  if (is_as_asked(*known)) return catalog_.await_adoption(known->id);
  if (known->is_reference && !retention)
    throw exception(errc::in_use, "a reference table is copied through its change feed");

  return catalog_.change_table(known->id, [=, this](catalog_edit& /*edit*/, table_record& changed) {
    if (is_as_asked(changed)) return false;
    if (!retention) {
      changed.feed.reset();
    } else if (changed.feed) {
      changed.feed->retention = *retention;
    } else {
      changed.feed = {*retention, context_.clock.next_position()};
    }
    return true;
  });
}

future<void> feed_definitions::handle(ensure_consumer asked) {
  result<void>(check_name("consumer", asked.name)).value();
  check_time_span("a consumer's lag_max", asked.settings.lag_max);
  const auto known = context_.map.catalog()->table(asked.table);
  const auto is_as_asked = [&](const table_record& table) {
    require(table.feed.has_value(), "table " + table.name + " has no change feed; enable it first");
    const consumer_record* found = find_consumer(table, asked.name);
    return found != nullptr && found->lag_max == asked.settings.lag_max;
  };
  if (is_as_asked(*known)) co_return co_await catalog_.await_adoption(known->id);

  datetime start;
  if (asked.settings.from_now) {
    const log_end end = co_await source_.end_of_log(known->id, /*must_sync=*/false);
    start = co_await source_.close_log(known->id, end.written);
  }
  co_await catalog_.change_table(known->id, [&](catalog_edit& edit, table_record& changed) {
    if (is_as_asked(changed)) return false;
    feed_record& feed = changed.feed.value();
    if (const consumer_record* found = find_consumer(changed, asked.name)) {
      feed.consumers[found - feed.consumers.data()].lag_max = asked.settings.lag_max;
    } else if (feed.consumers.size() < limits::consumers_max) {
      feed.consumers.push_back(
          {edit.new_id(), asked.name, asked.settings.lag_max, {{std::max(start, feed.horizon)}}});
    } else {
      throw exception(errc::limit_reached,
                      fmt::format("a feed has at most {} consumers", limits::consumers_max));
    }
    return true;
  });
}

future<void> feed_definitions::handle(drop_consumer asked) {
  const table_id id = context_.map.catalog()->table(asked.table)->id;
  return catalog_.change_table(id, [asked](catalog_edit& /*edit*/, table_record& changed) {
    const std::uint32_t dropped = consumer_of(changed, asked.name).id;
    std::erase_if(changed.feed.value().consumers,
                  [&](const auto& each) { return each.id == dropped; });
    return true;
  });
}

future<void> feed_definitions::store_positions(range_map::table_ptr table) {
  if (!table->feed || table->feed->consumers.empty()) co_return;
  const std::vector<consumer_record> located =
      co_await source_.locate_consumers(table->feed->consumers);
  positions_by_consumer latest;
  for (const consumer_record& each : located) latest[each.id] = each.position;
  co_await catalog_.change_table(table->id, [&](catalog_edit& /*edit*/, table_record& changed) {
    return raise_positions(changed, latest);
  });
}

// The horizon only ever passes entries that exist, so a quiet table's tokens stay good. A node that
// is down has no say, or the others' logs would grow for as long as it is.
future<void> feed_definitions::advance_horizon(range_map::table_ptr table) {
  if (!table->feed) co_return;
  const feed_record feed = *table->feed;
  datetime cutoff = context_.clock.position_older_than(feed.retention);
  datetime last = feed.horizon;
  if (cutoff <= last) co_return;

  // While a pool is out of reach, a consumer may be anywhere after its stored position.
  const auto located = co_await source_.locate_consumers(feed.consumers).outcome();
  const bool are_located = context_.log.note_outcome("find the consumers of a feed", located);
  for (const consumer_record& each : are_located ? *located : feed.consumers) {
    if (are_located && each.position.after < feed.horizon) continue;
    cutoff = std::min(
        cutoff, std::max(each.position.after, context_.clock.position_older_than(each.lag_max)));
  }
  for (const auto& [node, reply] : context_.nodes.ask_all<find_last_entry>(table->id, cutoff)) {
    const result<std::optional<datetime>> found = co_await reply.outcome();
    if (context_.log.note_outcome("ask a node for the end of a log", found))
      last = std::max(last, found->value_or(last));
  }

  co_await catalog_.commit([&](catalog_edit& edit) {
    const auto current = edit.base().find_table(table->id);
    if (!current || !current->feed || current->feed->retention != feed.retention ||
        current->feed->horizon >= last ||
        !std::ranges::equal(current->feed->consumers, feed.consumers, are_declared_alike))
      return;
    table_record changed = *current;
    changed.feed->horizon = last;
    edit.put(changed);
  });
  co_await context_.nodes
      .ask_here<adopt_catalog>(context_.nodes.name(), context_.map.catalog()->version().sequence,
                               table->id)
      .cancelled_by(stopping_);
}

future<void> feed_definitions::await_indexes(range_map::table_ptr table, time_point until) {
  for (const std::shared_ptr<live_index>& index : table->live_indexes) {
    if (!index->log()) continue;
    const log_end end = co_await source_.end_of_log(table->id, /*must_sync=*/false);
    co_await source_.await_index(table->id, index->record().id, end.written, until, stopping_);
  }
}

future<void> feed_definitions::handle(store_consumer_positions /*asked*/) {
  for (const range_map::table_ptr& table : context_.map.tables()) co_await store_positions(table);
}

// Whatever fails here leaves entries in a pool, which then says that it is in use.
future<void> feed_definitions::handle(release_logs /*asked*/) {
  const time_point until = steady_now() + context_.settings.upkeep.index_wait;
  for (const range_map::table_ptr& table : context_.map.tables()) {
    result<void> released = co_await await_indexes(table, until).outcome();
    context_.log.note_outcome("wait for an index", released);
    released = co_await advance_horizon(table).outcome();
    context_.log.note_outcome("move a feed's horizon on", released);
  }
  const result<void> stored = co_await indexes_.store_checkpoints(every_table).outcome();
  context_.log.note_outcome("store the progress of an index", stored);
}

}  // namespace tablecast
