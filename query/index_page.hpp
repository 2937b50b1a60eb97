#pragma once

#include <tablecast/query.hpp>

#include "index_choice.hpp"
#include "index_snapshot.hpp"
#include "table_reader.hpp"

namespace tablecast {

/// Visits the index's rows by their keys in it. A local index is read from `partition`.
void scan_index(const table_reader& table, const index_choice& chosen,
                const std::optional<range_scan>& partition, const key_interval& keys,
                direction order, const database::visitor& visit);

// Each reads one page of a query through an index: in the index's order if the query names it, and
// otherwise in key order, with the continuation token that a scan would give. Failures are
// exceptions.

/// From the latest state. `unapplied` is null if the query is eventual or the index is local.
page<entity> build_index_page(const table_reader& table, const query_request& request,
                              const index_choice& chosen, const unapplied_log* unapplied);

/// From a snapshot. `table` reads within the ranges that were taken with it.
page<entity> build_index_page(const table_reader& table, const query_request& request,
                              const index_snapshot& snapshot);

}  // namespace tablecast
