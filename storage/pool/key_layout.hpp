#pragma once

// A row's key is: table (4 bytes) | shard (2) | PartitionKey, escaped | 00 01 | kind (1) | RowKey.
// Its bytes sort as its parts do, whatever bytes the parts hold. docs/format.md has the details.

#include <tablecast/entity.hpp>

#include "text.hpp"

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast {

using table_id = std::uint32_t;
using shard_id = std::uint16_t;

/// Sorts after every PartitionKey and RowKey, since UTF-8 never holds this byte.
inline const std::string end_of_keys = "\xff";

/// One of a table's key spaces. Each is sorted by itself, and no range spans two.
struct shard_ref {
  table_id table = 0;
  shard_id shard = 0;

  auto operator<=>(const shard_ref&) const = default;
};

/// Sorts after all rows of earlier partitions, and before all rows of this one.
std::string partition_start_key(shard_ref shard, std::string_view partition_key);

std::string row_key_of(shard_ref shard, std::string_view partition_key, std::string_view row_key);

/// What the keys of a local index's rows in one partition start with. They follow its entities.
std::string local_index_prefix(shard_ref shard, std::string_view partition_key, table_id index);

/// The row that says who has a name in the partition: a request id, or in an index's table, with
/// no name, the unique key that the partition stands for. It follows the rows of local indexes.
std::string claim_key_of(shard_ref shard, std::string_view partition_key, std::string_view name);

/// Replaces the contents of `decoded`, and reuses their memory. Returns false, with only the
/// PartitionKey decoded, for a claim or a row of a local index. Throws on a malformed key.
bool decode_row_key(std::string_view key, entity_key& decoded);

/// These two also take bounds, which need not be whole keys.
shard_ref shard_in(std::string_view key);
std::string partition_in(std::string_view key);

/// Writes each 00 as 00 ff, so that 00 and a lower byte can end the text and keep its order.
void append_escaped(std::string& key, std::string_view text);

/// The least string above `text`.
inline std::string successor(std::string_view text) { return std::string(text) + '\0'; }

/// The least PartitionKey that users can write above this one, since theirs hold no controls.
inline std::string next_partition(std::string_view key) { return std::string(key) + ' '; }

/// The least string above all UTF-8 text that starts with `prefix`.
std::string prefix_end(std::string prefix);

inline void append_time(std::string& key, datetime time) {
  append_big_endian(key, static_cast<std::uint64_t>(time.time_since_epoch().count()));
}

}  // namespace tablecast
