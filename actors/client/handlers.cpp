#include "client/handlers.hpp"

#include "admin/indexes.hpp"
#include "admin/node_metrics.hpp"
#include "admin/reports.hpp"
#include "admin/tables.hpp"
#include "admin/upkeep.hpp"
#include "client/queries.hpp"
#include "index/index_reports.hpp"
#include "validation.hpp"

#include <fmt/format.h>

namespace tablecast::detail::handlers {
namespace {

table_id annotated(const node& store, std::string_view table) {
  return table.empty() ? 0 : store.map.table(table)->id;
}

/// The index is stored by now, so only a unique violation is a clean refusal.
void await_backfill(node& store, const live_index& index, table_id table) {
  const auto is_built = [&](auto limit) {
    if (index.wait_for({}, limit)) return true;
    result<void>(index.problem()).value();
    return false;
  };
  const error failure = detail::capture<void>([&] { store.wait_unless_closing(is_built); }).error();
  if (failure == errc::unique_violation) throw exception(failure);
  // Other nodes know only what is stored, and a full disk would not let a backfill be repeated.
  if (!failure) std::ignore = capture<void>([&] { store_progress(store, table); });
  if (!failure) return;
  throw exception(
      errc::outcome_unknown,
      index.record().name + " is declared, but its backfill has not ended: " + failure.message());
}

}  // namespace

std::string create_table(node& store, std::string_view table, const table_options& layout) {
  if (ensure_table(store, table, layout)) return std::string(table);
  throw exception(errc::table_exists, "table " + excerpt(table) + " already exists");
}

std::string open_table(const node& store, std::string_view table) {
  return store.map.table(table)->name;
}

std::vector<std::string> list_tables(const node& store) {
  std::vector<std::string> names;
  for (const auto& each : store.map.tables()) {
    if (!each->owner) names.push_back(each->name);
  }
  return names;
}

void drop_table(node& store, std::string_view table) {
  const table_id id = store.map.table(table)->id;
  reach_holders(store, id);
  tablecast::drop_table(store, id);
}

void annotate(node& store, std::string_view table, std::string_view name, std::string_view text) {
  result<void>(check_name("annotation", name)).value();
  if (text.size() > limits::annotation_bytes_max) {
    throw exception(errc::value_too_large,
                    fmt::format("annotation {} has {} bytes; the limit is {}", name, text.size(),
                                limits::annotation_bytes_max));
  }
  const std::lock_guard lock(store.definitions);
  const table_id owner = annotated(store, table);
  const annotation_map known = store.catalog.annotations(owner);
  if (!text.empty() && !known.contains(name) && known.size() >= limits::annotations_max) {
    throw exception(errc::limit_reached,
                    fmt::format("there are already {} annotations", known.size()));
  }
  store.catalog.annotate(owner, name, text);
}

annotation_map annotations(const node& store, std::string_view table) {
  return store.catalog.annotations(annotated(store, table));
}

store_status status(store_view store) {
  store_status found = report_status(store);
  std::ranges::move(store.running.current_advice(), std::back_inserter(found.advice));
  return found;
}

store_metrics metrics(store_view store) {
  store_metrics found{store.running.meter().report(), find_problems(store)};
  add_node_metrics(store, found);
  return found;
}

std::tuple<std::vector<call_metrics>, std::vector<problem>> metrics_v1(store_view store) {
  return {store.running.meter().report(), find_problems(store)};
}

std::vector<event> events(const node& store, std::uint64_t after) {
  if (!store.is_supervising()) return event_log::stored_after(store.catalog, after);
  return store.events.after(after);
}
std::vector<std::string> list_maps(const node& store) { return store.lookups.names(); }

void ensure_index(node& store, std::string_view table, std::string_view name,
                  const index_options& definition, bool is_view) {
  add_index(store, table, describe_index(name, definition, is_view), if_exists::keep);
}

void create_index(node& store, std::string_view table, std::string_view name,
                  const index_options& definition, bool is_view) {
  const auto added =
      add_index(store, table, describe_index(name, definition, is_view), if_exists::refuse);
  const auto built =
      capture<void>([&] { await_backfill(store, *added, store.map.table(table)->id); });
  if (built.error() == errc::unique_violation) {
    tablecast::drop_index(store, store.map.table(table)->id, added->record().id);
  }
  built.value();
}

void drop_index(node& store, std::string_view table, std::string_view name) {
  const auto served = store.map.table(table);
  tablecast::drop_index(store, served->id, served->index(name)->record().id);
}

void rebuild_index(node& store, std::string_view table, std::string_view name) {
  const auto served = store.map.table(table);
  await_backfill(store,
                 *tablecast::rebuild_index(store, served->id, served->index(name)->record().id),
                 served->id);
}

index_check verify_index(node& store, std::string_view table, std::string_view name) {
  const auto served = store.map.table(table);
  return tablecast::verify_index(store, *served, *served->index(name));
}

std::vector<index_info> list_indexes(const table_reader& table) {
  return report_indexes(table.store(), table.record());
}

// An ETag does not tell where its write is in the log, so this waits for all that have returned.
void wait_for_index(const table_reader& table, std::string_view name, etag /*written*/) {
  await_index(table, *table.record().index(name));
}

}  // namespace tablecast::detail::handlers
