// The JSON in which lists, maps and nested structs are stored. Not part of the API.
#pragma once

#include <tablecast/value.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::detail {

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

/// Null unless the value is a string that holds JSON.
json_value json_in(const value& stored);

/// The text of a list or an object. Throws `errc::invalid_value` if it is nested too deeply to be
/// read again.
std::string to_json(const json_value& tree);

/// JSON has no times, guids or bytes, so these become text that sorts as they do. Any other value
/// stays as it is.
value as_in_json(value scalar);

/// The same as JSON, in which a number that is not finite is text too.
json_value json_of(const value& scalar);

/// A list or an object becomes its text. Text becomes the type `expected`, if `json_of` can have
/// made it from that.
value value_of(const json_value& item, value_type expected = value_type::null);

/// What a path such as "address/city" leads to, given the value of its first property. A step into
/// a list gives a list of what it finds in the elements. Null if the path leads nowhere.
value follow_path(std::string_view path, const value& property);

}  // namespace tablecast::detail
