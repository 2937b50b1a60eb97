#pragma once

#include <tablecast/json.hpp>
#include <tablecast/result.hpp>

#include <cstdint>
#include <string_view>

namespace tablecast {

using detail::json_value;

/// Whether a text holds one JSON value, or a stream of them of which only the first is read.
enum class json_input : std::uint8_t { document, stream };

/// Refuses what is not JSON in UTF-8, or is nested over 32 levels deep, and names the line.
result<json_value> parse_json(std::string_view text, json_input form = json_input::document);

}  // namespace tablecast
