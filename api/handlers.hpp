#pragma once

// The calls of the API that are neither a message nor a function of the layer `query`. The public
// headers have their contracts. They block, and failures are exceptions.

#include <tablecast/admin.hpp>

#include "archive.hpp"
#include "engine.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace tablecast::detail::handlers {

/// The properties that a `get` asks for. It comes last in the call, and with none takes no bytes.
struct selection {
  std::vector<std::string> names;
};

inline void save(writer& out, const selection& select) {
  if (!select.names.empty()) out(select.names);
}

inline void load(reader& in, selection& select) {
  if (!in.at_end()) in(select.names);
}

inline result<entity> get(const table_reader& table, const entity_key& key,
                          const selection& select) {
  return table.get(key, select.names);
}

change_page read_changes(const table_reader& table, const feed_query& asked);
void wait_for_index(const table_reader& table, std::string_view name, etag written);

/// What a report can look at.
struct store_view {
  operator const node&() const { return open; }

  engine& running;
  const node& open;
};

/// Returns the table's name as it was first spelt.
std::string open_table(const node& store, std::string_view table);
std::vector<std::string> list_tables(const node& store);
annotation_map annotations(const node& store, std::string_view table);
std::vector<index_info> list_indexes(const node& store, std::string_view table);

std::vector<consumer_info> list_consumers(const node& store, std::string_view table);
void renew_cursor(const node& store, std::string_view table, const cursor_id& id);
void close_cursor(const node& store, std::string_view table, const cursor_id& id);

store_status status(const node& store);
store_metrics metrics(store_view store);
std::vector<event> events(const node& store, std::uint64_t after);
std::vector<range_info> ranges(const node& store, std::string_view table);
lookup_map get_map(const node& store, std::string_view name);
std::vector<std::string> list_maps(const node& store);

index_check verify_index(const node& store, std::string_view table, std::string_view name);
check_report check(const node& store);

// These make the calls of their names through the API, and do not block.

struct table_handle {
  async_table rows() const { return {store, name}; }

  std::shared_ptr<backend> store;
  std::string name;
};

pending<std::string> ensure_table(const table_handle& table, const deadline& due,
                                  const table_options& layout);
pending<void> ensure_view(const table_handle& table, const deadline& due, std::string_view name,
                          const view_options& definition);
pending<void> create_view(const table_handle& table, const deadline& due, std::string_view name,
                          const view_options& definition);
pending<void> replace_view(const table_handle& table, const deadline& due, std::string_view name,
                           const view_options& definition);
pending<std::uint64_t> erase_all(const table_handle& table, const deadline& due,
                                 const filter& where);
pending<std::uint64_t> rewrite(const table_handle& table, const deadline& due, const filter& where,
                               const patch& changes, std::uint64_t rate);

}  // namespace tablecast::detail::handlers
