#pragma once

// How the three strategies map PartitionKeys to shards, and shard keys to stretches of a shard.

#include <tablecast/layout.hpp>

#include "rows/seek_list.hpp"
#include "rows/table_record.hpp"

#include <optional>
#include <string_view>
#include <vector>

namespace tablecast {

/// A record for a new table, with no id yet. Throws if the layout contradicts itself.
table_record describe_table(std::string_view name, const table_options& layout);

/// Whether each distinct shard key gets a shard of its own, when it is first written.
bool has_shard_per_suffix(const table_record& table);

/// Empty only for a suffix that has never been written.
std::optional<shard_id> shard_of(const table_record& table, std::string_view partition_key);

/// Whether all the keys of the seek have the same shard key.
bool has_one_shard_key(const shard_key_rule& rule, const seek& keys);

/// The shards that can hold a key of the seek: from `first` up to, but not including, `second`.
std::pair<std::uint32_t, std::uint32_t> shards_of(const table_record& table, const seek& keys);

/// The spans that together hold exactly the partitions that have this shard key. Not for hash.
std::vector<range_span> spans_of(const table_record& table, std::string_view shard_key);

/// The shard key that all of the span's partitions have, if they do. Not for hash.
std::optional<std::string> shard_key_of(const table_record& table, const range_span& span);

}  // namespace tablecast
