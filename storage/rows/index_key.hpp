#pragma once

// An index key is a sequence of encoded values, whose bytes sort as the values do. No encoding is a
// prefix of another. docs/format.md has the details.

#include "record.hpp"
#include "rocks/effects.hpp"

#include <string>
#include <string_view>

namespace tablecast {

/// Longer text or bytes sort by this many, and are told apart by a hash.
inline constexpr std::size_t ordered_bytes_max = 1024;

/// Numbers of all three types sort together, and equal ones have the same encoding.
void append_key_part(std::string& key, value_view part);

/// Ends a key, so that entities with equal parts sort by their own keys.
void append_entity_key(std::string& key, std::string_view partition_key, std::string_view row_key);

/// What the keys of an index that is per tenant start with.
inline constexpr std::string_view tenant_delimiter = "\x01";
inline std::string tenant_prefix(std::string_view shard_key) {
  return std::string(shard_key).append(tenant_delimiter);
}

/// The keys that start with these whole parts.
inline key_interval keys_under(const std::string& parts) { return {parts, parts + '\xff'}; }

// These three give intervals of keys whose first part is as described, and perhaps a few others.

/// Of the same kind as `part`: any number, any text, and so on.
key_interval keys_of_kind(value_view part);

/// Equal to `part`.
key_interval keys_around(value_view part);

key_interval keys_starting_with(std::string_view text);

}  // namespace tablecast
