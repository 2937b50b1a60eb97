#pragma once

// Queries by whichever way serves them: the table's own keys, or an index. <tablecast/table.hpp>
// has the contracts. Failures are exceptions.

#include <tablecast/feed.hpp>
#include <tablecast/index.hpp>
#include <tablecast/query.hpp>

#include "index_snapshot.hpp"
#include "sorted_matches.hpp"
#include "table_reader.hpp"
#include "view_reader.hpp"

#include <variant>

namespace tablecast {

/// What a loop keeps between its pages.
struct query_cursor {
  table_snapshot ranges;

  /// Empty for a scan. It is set by the first page, and the later ones only read it.
  std::variant<std::monostate, index_snapshot, view_snapshot, sorted_matches> source;

  /// Set if `source` is an index that gives the order of `order_by`.
  std::optional<order_choice> order;
};

page<entity> answer_page(const table_reader& table, const query_request& request);

/// `cursor` is null for a page that stands alone. A loop's first page fills it in for the later
/// ones.
page<entity> read_page(const table_reader& given, const query_request& request,
                       query_cursor* cursor);
page<entity> read_later_page(const table_reader& given, const query_request& request,
                             query_cursor& cursor);

/// As `read_page`, through an index that the store has chosen. Empty if that lets the query down,
/// in which case a scan will do. If it has fewer entities than `scan_follows_below`, the cursor
/// gets snapshots for a scan even if there is no further page.
std::optional<page<entity>> try_chosen_index(const table_reader& table,
                                             const query_request& request,
                                             const index_choice& chosen, query_cursor* cursor,
                                             std::uint64_t scan_follows_below = 0);

std::uint64_t answer_count(const table_reader& table, const filter& where);
query_plan explain_query(const table_reader& table, const query_request& request);

page<view_row> read_view(const table_reader& table, std::string_view name, const view_query& asked);
future<change_page> read_feed(table_reader table, feed_query asked);

/// Calls `read`, which reads the index or view of that name. If a replacement takes its place
/// meanwhile, calls it again with a reader that knows the new one. Also repeats it as
/// `repeat_if_trimmed` does.
void read_by_name(const table_reader& table, std::string_view name,
                  const std::function<void(const table_reader&)>& read);

/// Waits until the index is built and has applied every write that has ended. Returns its position
/// then.
datetime await_index(const table_reader& table, const live_index& index);

/// The same, for a caller that must not block.
future<void> wait_for_index(table_reader table, std::string name);

}  // namespace tablecast
