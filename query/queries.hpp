#pragma once

// Queries by whichever way serves them: the table's own keys, or an index. <tablecast/table.hpp>
// has the contracts. Failures are exceptions.

#include <tablecast/feed.hpp>
#include <tablecast/index.hpp>
#include <tablecast/query.hpp>

#include "index_snapshot.hpp"
#include "table_reader.hpp"
#include "view_reader.hpp"

#include <variant>

namespace tablecast {

/// What a loop keeps between its pages.
struct query_cursor {
  table_snapshot ranges;

  /// Empty for a scan. It is set by the first page, and the later ones only read it.
  std::variant<std::monostate, index_snapshot, view_snapshot> source;
};

page<entity> answer_page(const table_reader& table, const query_request& request);

/// A loop's first page, which fills in the cursor for the later ones.
page<entity> answer_first_page(const table_reader& table, const query_request& request,
                               query_cursor& cursor);
std::uint64_t answer_count(const table_reader& table, const filter& where);
query_plan explain_query(const table_reader& table, const query_request& request);

page<view_row> read_view(const table_reader& table, std::string_view name, const view_query& asked);
future<change_page> read_feed(table_reader table, feed_query asked);

/// Waits until the index is built and has applied every write that has ended. Returns its position
/// then.
datetime await_index(const table_reader& table, const live_index& index);

/// The same, for a caller that must not block.
future<void> wait_for_index(table_reader table, std::string name);

}  // namespace tablecast
