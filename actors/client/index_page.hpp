#pragma once

#include <tablecast/query.hpp>

#include "client/index_choice.hpp"
#include "client/table_reader.hpp"

namespace tablecast {

/// Reads one page of a query through an index: in the index's order if the query names it, and
/// otherwise in key order, with the continuation token that a scan would give. Unless the query is
/// eventual, the index must have been built, and `applied` is where it was then. Failures are
/// exceptions.
page<entity> build_index_page(const table_reader& table, const query_request& request,
                              const index_choice& chosen, std::optional<datetime> applied);

}  // namespace tablecast
