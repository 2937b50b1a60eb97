#include "supervisor/feed_definitions.hpp"

#include "validation.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>

namespace tablecast {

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
    } else {
      changed.feed = {*retention,
                      changed.feed ? changed.feed->horizon : context_.clock.next_position()};
    }
    return true;
  });
}

// The horizon only ever passes entries that exist, so a quiet table's tokens stay good. A node that
// is down has no say, or the others' logs would grow for as long as it is.
future<void> feed_definitions::advance_horizon(range_map::table_ptr table) {
  if (!table->feed) co_return;
  const feed_record feed = *table->feed;
  const datetime cutoff = context_.clock.position_older_than(feed.retention);
  datetime last = feed.horizon;
  if (cutoff <= last) co_return;
  for (const auto& [node, reply] : context_.nodes.ask_all<find_last_entry>(table->id, cutoff)) {
    const result<std::optional<datetime>> found = co_await reply.outcome();
    if (context_.log.note_outcome("ask a node for the end of a log", found))
      last = std::max(last, found->value_or(last));
  }

  co_await catalog_.commit([&](catalog_edit& edit) {
    const auto current = edit.base().find_table(table->id);
    if (!current || !current->feed || current->feed->retention != feed.retention ||
        current->feed->horizon >= last)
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
