#pragma once

#include <cstddef>

/// Every maximum is inclusive. A "unit" is a UTF-16 code unit, which is how Azure counts
/// characters: an emoji is two, nearly everything else is one.
namespace tablecast::limits {

inline constexpr std::size_t table_name_length_min = 3;
inline constexpr std::size_t table_name_length_max = 63;
inline constexpr std::size_t key_units_max = 1024;
inline constexpr std::size_t property_name_units_max = 255;
inline constexpr std::size_t string_units_max = 32'768;
inline constexpr std::size_t binary_bytes_max = 65'536;

/// Not counting PartitionKey, RowKey and Timestamp, which make it 255.
inline constexpr std::size_t properties_max = 252;

/// As `size_of` counts an entity.
inline constexpr std::size_t entity_bytes_max = 1'048'576;

/// Levels of lists, maps and structs in one member.
inline constexpr std::size_t nesting_max = 32;

inline constexpr std::size_t patch_steps_max = 1000;
inline constexpr std::size_t transaction_operations_max = 100;

/// Of the sum of `size_of` over a transaction, with each string in UTF-8 if that is shorter.
inline constexpr std::size_t transaction_bytes_max = 4'194'303;

/// Of a transaction across partitions: the entities that it has read, and its request id.
inline constexpr std::size_t transaction_reads_max = 1000;
inline constexpr std::size_t request_id_bytes_max = 255;

/// The keys that one write or transaction takes or gives up in unique indexes that are not local.
inline constexpr std::size_t unique_keys_max = 50'000;

inline constexpr std::size_t get_many_keys_max = 1000;
inline constexpr std::size_t selected_properties_max = 255;
inline constexpr std::size_t page_entities_max = 1000;

/// A page ends with the entity that brings its stored size to this.
inline constexpr std::size_t page_bytes_max = 4'194'304;

/// What a query with `order_by` returns in all, if no index gives that order.
inline constexpr std::size_t sorted_entities_max = 100'000;
inline constexpr std::size_t sorted_bytes_max = 67'108'864;

/// Of one store or node: loops over queries and views that are past their first page.
inline constexpr std::size_t open_loops_max = 10'000;

inline constexpr std::size_t filter_text_bytes_max = 262'144;
inline constexpr std::size_t filter_comparisons_max = 2000;

/// Levels of parentheses and `not` in text, and of `and`, `or` and `not` in any filter.
inline constexpr std::size_t filter_depth_max = 128;

inline constexpr std::size_t split_points_max = 100'000;

/// Of a hashed table, and of a table that is looked up by suffix.
inline constexpr std::size_t shards_max = 1024;

inline constexpr std::size_t pools_max = 1000;

/// Of each pool in a cluster.
inline constexpr std::size_t copies_max = 7;
inline constexpr std::size_t lookup_entries_max = 100'000;

/// Of one table, views included.
inline constexpr std::size_t indexes_max = 64;
inline constexpr std::size_t index_key_parts_max = 8;

/// Of one table's feed.
inline constexpr std::size_t consumers_max = 64;

/// Of pools, lookup maps, indexes, views and consumers.
inline constexpr std::size_t name_length_max = 63;

/// Of one table, or of the store.
inline constexpr std::size_t annotations_max = 64;
inline constexpr std::size_t annotation_bytes_max = 65'536;

/// Of a call to a remote store, once it is encoded. No call within the other limits is larger,
/// but for long lists of long split points or assignments.
inline constexpr std::size_t request_bytes_max = 16'777'216;

/// While this many callbacks are due, asynchronous calls are refused.
inline constexpr std::size_t due_callbacks_max = 250'000;

/// Of one listener.
inline constexpr std::size_t connections_max = 1000;

/// Older events are forgotten.
inline constexpr std::size_t events_max = 1000;

}  // namespace tablecast::limits
