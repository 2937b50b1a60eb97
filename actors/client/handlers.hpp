#pragma once

// The calls of the API that no other part carries out as they stand. The public headers have their
// contracts. Failures are exceptions.

#include "client/procedure.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace tablecast::detail::handlers {

/// These two return the table's name as it was first spelt.
std::string create_table(node& store, std::string_view table, const table_options& layout);
std::string open_table(const node& store, std::string_view table);

std::vector<std::string> list_tables(const node& store);
void drop_table(node& store, std::string_view table);

void annotate(node& store, std::string_view table, std::string_view name, std::string_view text);
annotation_map annotations(const node& store, std::string_view table);

store_status status(store_view store);
store_metrics metrics(store_view store);
/// The reply that clients of the first release can decode.
std::tuple<std::vector<call_metrics>, std::vector<problem>> metrics_v1(store_view store);
std::vector<event> events(const node& store, std::uint64_t after);
std::vector<std::string> list_maps(const node& store);

void ensure_index(node& store, std::string_view table, std::string_view name,
                  const index_options& definition, bool is_view);
void create_index(node& store, std::string_view table, std::string_view name,
                  const index_options& definition, bool is_view);
void drop_index(node& store, std::string_view table, std::string_view name);
void rebuild_index(node& store, std::string_view table, std::string_view name);
index_check verify_index(node& store, std::string_view table, std::string_view name);
std::vector<index_info> list_indexes(const table_reader& table);
void wait_for_index(const table_reader& table, std::string_view name, etag written);

}  // namespace tablecast::detail::handlers
