#pragma once

#include "catalog.hpp"
#include "hosted_range.hpp"

#include <map>
#include <span>
#include <vector>

namespace tablecast {

/// The first key that is not in exactly one of the table's spans, which are in order; for people.
std::optional<std::string> coverage_fault(const table_record& table,
                                          std::span<const range_span> spans);

/// Finishes each move whose source had handed its range over, and rolls the others back. Leaves
/// those to or from another node, which it takes both nodes to settle. No move may be under way.
void recover_moves(std::span<const pool_ptr> pools);

/// Erases from the pools all that they hold of a table.
void erase_table_data(std::span<const pool_ptr> pools, table_id table);

/// The ranges of each table, in key order. Erases those of a shard whose creation was cut short.
/// Throws `errc::corruption` unless every key of every table is in exactly one range.
std::map<table_id, std::vector<hosted_range>> load_ranges(std::span<const pool_ptr> pools,
                                                          std::span<const table_record> tables);

/// Erases the tables that were being created or dropped, and what is left of indexes that no table
/// has. Returns the other tables.
std::vector<table_record> recover_tables(catalog& records, std::span<const pool_ptr> pools);

}  // namespace tablecast
