#pragma once

#include <tablecast/query.hpp>

#include "requests.hpp"
#include "table_reader.hpp"

namespace tablecast {

/// Reads one page of a query: scans the ranges that can match, several at a time, and merges them
/// in key order. Ends the page once the store's `page_work` has been done. Failures are exceptions.
page<entity> build_page(const table_reader& table, const query_request& request);

/// The same, but empty if `gives_up` says so. That is asked before each step, with the work so far.
std::optional<page<entity>> build_page_unless(const table_reader& table,
                                              const query_request& request,
                                              const std::function<bool(std::size_t)>& gives_up);

}  // namespace tablecast
