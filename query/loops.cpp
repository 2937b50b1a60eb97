#include "loops.hpp"

#include "queries.hpp"
#include "validation.hpp"

namespace tablecast {
namespace {

/// `first` and `later` each take the cursor, and return a page.
template <class T>
loop_page<T> next_loop_page(const table_reader& table, cursor_id id, auto first, auto later) {
  data_source& store = table.store();
  page<T> found;
  if (id.number == 0) {
    const auto cursor = std::make_shared<query_cursor>();
    found = first(*cursor);
    if (!found.continuation.empty()) id = {store.cursors.add(table.table(), cursor), store.node};
  } else {
    const std::shared_ptr<query_cursor> cursor = store.cursors.use(table.table(), id.number);
    auto next = detail::capture<page<T>>([&] { return later(*cursor); });
    // Another node has given up a snapshot that it kept for this one, so no retry can help.
    if (next.error() == errc::moved) {
      throw exception(errc::snapshot_expired,
                      "the loop's snapshot is gone: a node has restarted, or was out of reach; "
                      "start it again, or fetch pages by token");
    }
    found = std::move(next).value();
    store.cursors.use(table.table(), id.number);  // The time that the page took does not count.
  }
  return {std::move(found), std::move(id), store.settings.snapshot_timeout};
}

}  // namespace

loop_page<entity> next_query_page(const table_reader& table, const query_request& request,
                                  const cursor_id& id) {
  const auto first = [&](query_cursor& cursor) { return read_page(table, request, &cursor); };
  const auto later = [&](query_cursor& cursor) { return read_later_page(table, request, cursor); };
  return next_loop_page<entity>(table, id, first, later);
}

loop_page<view_row> next_view_page(const table_reader& table, std::string_view view,
                                   const view_query& asked, const cursor_id& id) {
  const auto later = [&](query_cursor& cursor) {
    const auto* snapshot = std::get_if<view_snapshot>(&cursor.source);
    require(snapshot != nullptr, "the cursor belongs to a query, and not to a view");
    return build_view_page(table.within(cursor.ranges), asked, *snapshot);
  };
  const auto first = [&](query_cursor& cursor) {
    cursor.source.emplace<view_snapshot>(take_view_snapshot(table, cursor.ranges, view, asked));
    return later(cursor);
  };
  return next_loop_page<view_row>(table, id, first, later);
}

void renew_cursor(data_source& store, std::string_view table, const cursor_id& id) {
  store.cursors.use(store.map.table(table)->id, id.number);
}

void close_cursor(data_source& store, std::string_view table, const cursor_id& id) {
  store.cursors.close(store.map.table(table)->id, id.number);
}

}  // namespace tablecast
