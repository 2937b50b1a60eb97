#pragma once

// Entities and table names in Azure's JSON.

#include <tablecast/entity.hpp>

#include "message.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::rest {

enum class metadata : std::uint8_t { none, minimal, full };

/// How a client asked to see things.
struct json_style {
  metadata level = metadata::minimal;
  std::string_view base;
  std::string_view account;
  std::vector<std::string> select{};
};

/// Every member of a flat object but the annotations and the nulls. Throws a fault.
property_map parse_properties(std::string_view json);

std::string entity_to_json(const json_style& style, std::string_view table, const entity& shown);
std::string entities_to_json(const json_style& style, std::string_view table,
                             std::span<const entity> shown);
std::string table_to_json(const json_style& style, const std::string& name);
std::string tables_to_json(const json_style& style, std::span<const std::string> names);

/// In quotes.
std::string json_string(std::string_view text);

response json_response(int status, metadata level, std::string json);

}  // namespace tablecast::rest
