#pragma once

#include <tablecast/result.hpp>

#include "record.hpp"

#include <chrono>
#include <cstddef>
#include <string_view>

namespace tablecast {

inline constexpr std::string_view partition_key_name = "PartitionKey";
inline constexpr std::string_view row_key_name = "RowKey";
inline constexpr std::string_view timestamp_name = "Timestamp";

inline bool is_system_property(std::string_view name) {
  return name == partition_key_name || name == row_key_name || name == timestamp_name;
}

/// Throws `invalid_argument`, with `rule` as its message, unless it holds.
inline void require(bool holds, std::string_view rule) {
  if (!holds) throw exception(errc::invalid_argument, std::string(rule));
}

/// Throws `invalid_argument` unless it is from 1 ms to 100 years.
void check_time_span(std::string_view what, std::chrono::milliseconds span);

error check_table_name(std::string_view name);

/// For the name of a pool, a lookup map, an index or a view, which `what` says.
error check_name(std::string_view what, std::string_view name);

/// `which` names the key in the message. Returns the key's length in units.
result<std::size_t> check_key(std::string_view which, std::string_view key);

/// Throws unless both keys are valid.
void check_keys(const entity_key& key);

/// Allows the three system names. Returns the name's length in units.
result<std::size_t> check_property_name(std::string_view name);

/// For a property's name, or a path into the JSON that one holds, such as "address/city".
result<void> check_path(std::string_view path);

inline bool is_path(std::string_view name) { return name.find('/') != std::string_view::npos; }

/// The property in which a path starts.
inline std::string_view property_in(std::string_view path) {
  return path.substr(0, path.find('/'));
}

/// Returns the size that a property adds to an entity.
result<std::size_t> check_property(const property_view& property);

/// Returns the size that the value adds to an entity.
result<std::size_t> check_value(std::string_view property, value_view checked);

/// Returns the entity's size, as `size_of` defines it.
result<std::size_t> check_entity(std::string_view partition_key, std::string_view row_key,
                                 const record& body);

/// Of each pool in a cluster.
error check_copies(std::uint32_t copies);

}  // namespace tablecast
