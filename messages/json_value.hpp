#pragma once

#include <tablecast/result.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// A parsed JSON value. RapidJSON 1.1 has a tree of its own, but that does not compile with
/// clang 19.
struct json_value {
  enum class kind : std::uint8_t { null, boolean, number, string, array, object };

  /// The member of that name, or a null if there is none.
  const json_value& operator[](std::string_view member) const;

  kind is = kind::null;
  std::string name{};               ///< Set for a member of an object.
  std::string text{};               ///< A string's content, or a number or boolean as written.
  std::vector<json_value> items{};  ///< An array's elements, or an object's members.
};

/// Whether a text holds one JSON value, or a stream of them of which only the first is read.
enum class json_input : std::uint8_t { document, stream };

/// Refuses what is not JSON in UTF-8, or is nested over 32 levels deep, and names the line.
result<json_value> parse_json(std::string_view text, json_input form = json_input::document);

}  // namespace tablecast
