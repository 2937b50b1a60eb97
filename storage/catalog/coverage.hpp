#pragma once

#include "catalog/snapshot.hpp"

#include <optional>
#include <span>
#include <string>

namespace tablecast {

/// The first key that is in two of the table's spans, which are in order; for people.
std::optional<std::string> overlap_fault(const table_record& table,
                                         std::span<const range_span> spans);

/// The first key that is in two of them, or else in none.
std::optional<std::string> coverage_fault(const table_record& table,
                                          std::span<const range_span> spans);

/// The keys of all tables that are in none of the spans, in order. The spans may overlap.
std::vector<range_span> gaps_between(const catalog_snapshot& catalog,
                                     std::vector<range_span> spans);

/// Throws `errc::corruption` if there is a fault.
void check_pools_agree(const std::optional<std::string>& fault);

}  // namespace tablecast
