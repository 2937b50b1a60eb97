#include "handlers.hpp"

#include "loops.hpp"
#include "queries.hpp"
#include "reads/check.hpp"
#include "reads/index_reports.hpp"
#include "reads/reports.hpp"
#include "verify.hpp"

#include <algorithm>

namespace tablecast::detail::handlers {

change_page read_changes(const table_reader& table, const feed_query& asked) {
  return read_feed(table, asked).get();
}

// An ETag does not tell where its write is in the log, so this waits for all that have returned.
void wait_for_index(const table_reader& table, std::string_view name, etag /*written*/) {
  read_by_name(table, name, [&](const table_reader& latest) {
    await_index(latest, *latest.record().index(name));
  });
}

std::string open_table(const node& store, std::string_view table) {
  return store.context().map.table(table)->name;
}

std::vector<std::string> list_tables(const node& store) {
  std::vector<std::string> names;
  for (const auto& each : store.context().map.tables()) {
    if (!each->owner) names.push_back(each->name);
  }
  return names;
}

annotation_map annotations(const node& store, std::string_view table) {
  const catalog_ptr catalog = store.context().map.catalog();
  return catalog->annotations(table.empty() ? no_table : catalog->table(table)->id);
}

std::vector<index_info> list_indexes(const node& store, std::string_view table) {
  return report_indexes(store.source(), store.surveys(), *store.context().map.table(table));
}

std::vector<consumer_info> list_consumers(const node& store, std::string_view table) {
  return report_consumers(store.source(), *store.context().map.table(table));
}

void renew_cursor(const node& store, std::string_view table, const cursor_id& id) {
  tablecast::renew_cursor(store.source(), table, id);
}

void close_cursor(const node& store, std::string_view table, const cursor_id& id) {
  tablecast::close_cursor(store.source(), table, id);
}

store_status status(const node& store) {
  store_status found = report_status(store.context(), store.source(), store.surveys());
  auto advised = store.context().nodes.ask_here<get_balancing_advice>().wait();
  // Only the supervisor has such advice, and a status is better than none while that is down.
  if (advised.error() != errc::moved)
    std::ranges::move(advised.value(), std::back_inserter(found.advice));
  return found;
}

store_metrics metrics(store_view store) {
  store_metrics found = report_metrics(store.open.context());
  found.calls = store.running.meter().report();
  return found;
}

std::vector<event> events(const node& store, std::uint64_t after) {
  auto latest = store.context().nodes.ask_here<list_events>(after).wait();
  if (latest.error() != errc::moved) return std::move(latest).value();

  std::vector<event> stored = store.records().events();
  std::erase_if(stored, [&](const event& each) { return each.number <= after; });
  return stored;
}

std::vector<range_info> ranges(const node& store, std::string_view table) {
  return report_ranges(store.context(), store.surveys(), table);
}

lookup_map get_map(const node& store, std::string_view name) {
  return report_lookup_map(*store.context().map.catalog(), name);
}

std::vector<std::string> list_maps(const node& store) {
  const catalog_ptr catalog = store.context().map.catalog();
  std::vector<std::string> names;
  for (const auto& [key, each] : catalog->lookup_maps()) names.push_back(each->name);
  return names;
}

index_check verify_index(const node& store, std::string_view table, std::string_view name) {
  const auto served = store.context().map.table(table);
  return tablecast::verify_index(store.source(), *served, *served->index(name), store.closing());
}

check_report check(const node& store) {
  return check_store(store.context(), store.source(), store.closing());
}

pending<std::string> ensure_table(const table_handle& table, const deadline& due,
                                  const table_options& layout) {
  return async_store(table.store)
      .ensure_table(table.name, layout, due)
      .transform<std::string>(
          [](const tablecast::table& made) -> result<std::string> { return made.name(); });
}

pending<void> ensure_view(const table_handle& table, const deadline& due, std::string_view name,
                          const view_options& definition) {
  return table.rows().ensure_view(name, definition, due);
}

pending<void> create_view(const table_handle& table, const deadline& due, std::string_view name,
                          const view_options& definition) {
  return table.rows().create_view(name, definition, due);
}

pending<void> replace_view(const table_handle& table, const deadline& due, std::string_view name,
                           const view_options& definition) {
  return table.rows().replace_view(name, definition, due);
}

pending<std::uint64_t> erase_all(const table_handle& table, const deadline& due,
                                 const filter& where) {
  return table.rows().erase_all(where, due);
}

pending<std::uint64_t> rewrite(const table_handle& table, const deadline& due, const filter& where,
                               const patch& changes, std::uint64_t rate) {
  return table.rows().rewrite(where, changes, {.rate = rate}, due);
}

}  // namespace tablecast::detail::handlers
