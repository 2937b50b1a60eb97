#pragma once

// Queries by whichever way serves them: the table's own keys, or an index. <tablecast/table.hpp>
// has the contracts. Failures are exceptions.

#include <tablecast/feed.hpp>
#include <tablecast/index.hpp>
#include <tablecast/query.hpp>

#include "client/table_reader.hpp"

namespace tablecast {

page<entity> answer_page(const table_reader& table, const query_request& request);
std::uint64_t answer_count(const table_reader& table, const filter& where);
query_plan explain_query(const table_reader& table, const query_request& request);

page<view_row> read_view(const table_reader& table, std::string_view name, const view_query& asked);
change_page read_feed(const table_reader& table, const feed_query& asked);

/// Waits until the index is built and has applied every write that has ended, or those through
/// `written` if that is given. Returns its position then.
datetime await_index(const table_reader& table, const live_index& index,
                     std::optional<datetime> written = std::nullopt);

}  // namespace tablecast
