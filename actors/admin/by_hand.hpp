#pragma once

// The changes of layout that users ask for. <tablecast/admin.hpp> has their contracts. The calls
// block, and failures are exceptions.

#include <tablecast/layout.hpp>

#include "supervisor/node.hpp"

#include <string_view>
#include <vector>

namespace tablecast::by_hand {

void split(node& store, std::string_view table, const range_key& at);
void merge(node& store, std::string_view table, const range_key& at);
void move(node& store, std::string_view table, const range_key& inside, std::string_view pool);

void add_pool(node& store, const pool_options& settings);
void reserve_pool(node& store, std::string_view name, bool reserved);
void drain_pool(node& store, std::string_view name, bool drained);
void remove_pool(node& store, std::string_view name);
void rebalance(node& store);

/// Throws `errc::in_use` unless this pool of the node is drained and empty.
void check_removable(const node& store, const pool_record& pool);

void assign(node& store, std::string_view map, const std::vector<assignment>& edits);
void assign_default(node& store, std::string_view map, std::string_view pool);

}  // namespace tablecast::by_hand
