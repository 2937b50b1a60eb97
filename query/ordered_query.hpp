// Queries with `order_by`. They are made of queries in key order, or in the order of an index.
// Failures are exceptions.
#pragma once

#include "queries.hpp"

namespace tablecast {

/// `cursor` is null for a page that stands alone, and is filled in by a loop's first page.
page<entity> read_ordered_page(const table_reader& table, const query_request& request,
                               query_cursor* cursor);

page<entity> read_later_ordered_page(const table_reader& table, const query_request& request,
                                     query_cursor& cursor);

query_plan explain_ordered(const table_reader& table, const query_request& request);

}  // namespace tablecast
