#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/value.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast::cli {

inline constexpr const char* partition_key_name = "PartitionKey";
inline constexpr const char* row_key_name = "RowKey";
inline constexpr const char* timestamp_name = "Timestamp";

struct field {
  std::string name;
  tablecast::value value;

  /// False in a report, whose JSON is not read back as an entity and so has plain numbers.
  bool keeps_type = true;
};

/// What every format reads and writes: values in order, each with a name of its own.
using row = std::vector<field>;

/// Null if the row has no such field.
inline const field* find_field(const row& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &field::name);
  return found == fields.end() ? nullptr : &*found;
}

/// The keys, the Timestamp, then the properties.
inline row flatten(entity source) {
  row fields{{partition_key_name, std::move(source.partition_key)},
             {row_key_name, std::move(source.row_key)},
             {timestamp_name, source.timestamp()}};
  for (auto& [name, held] : source.properties) fields.push_back({name, std::move(held)});
  return fields;
}

}  // namespace tablecast::cli
