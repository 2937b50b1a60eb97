#pragma once

#include <tablecast/query.hpp>

#include "client/table_reader.hpp"
#include "requests.hpp"

#include <cstddef>

namespace tablecast {

/// Reads one page of a query: scans the ranges that can match, several at a time, and merges them
/// in key order. Ends the page once about `work_max` has been done. Failures are exceptions.
page<entity> build_page(const table_reader& table, const query_request& request,
                        std::size_t work_max);

}  // namespace tablecast
