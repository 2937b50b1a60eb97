#pragma once

// The store's side of a loop over a query or a view. Its pages read from the snapshots that a
// cursor keeps. The position travels in the continuation token, so a page can be asked for twice.
// Failures are exceptions.

#include <tablecast/index.hpp>

#include "table_reader.hpp"

namespace tablecast {

loop_page<entity> next_query_page(const table_reader& table, const query_request& request,
                                  const cursor_id& id);
loop_page<view_row> next_view_page(const table_reader& table, std::string_view view,
                                   const view_query& asked, const cursor_id& id);

void renew_cursor(data_source& store, std::string_view table, const cursor_id& id);
void close_cursor(data_source& store, std::string_view table, const cursor_id& id);

}  // namespace tablecast
