#include <tablecast/odata.hpp>

#include "text.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <charconv>
#include <span>

namespace tablecast::odata {
namespace {

/// The start of users' text, with all but printable ASCII as bytes in hexadecimal.
std::string excerpt(std::string_view text) {
  constexpr std::size_t bytes_max = 60;
  std::string shown;
  for (const unsigned char byte : text.substr(0, bytes_max)) {
    shown +=
        byte >= ' ' && byte <= '~' ? fmt::format("{:c}", byte) : fmt::format("\\x{:02x}", byte);
  }
  return fmt::format("'{}{}'", shown, text.size() > bytes_max ? "..." : "");
}

// The readers give null for text that is not of their type.

value read_base64(std::string_view text) {
  const auto bytes = from_base64(text);
  if (!bytes) return {};
  const auto view = std::as_bytes(std::span(*bytes));
  return binary(view.begin(), view.end());
}

value read_boolean(std::string_view text) {
  if (boost::iequals(text, "true")) return true;
  if (boost::iequals(text, "false")) return false;
  return {};
}

template <class Number>
value read_number(std::string_view text) {
  Number number{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size() ? value(number) : value();
}

template <class T>
result<value> as_value(const result<T>& parsed) {
  if (!parsed) return parsed.error();
  return value(*parsed);
}

}  // namespace

std::string to_text(const value& shown) {
  const auto* bytes = shown.get_if<binary>();
  if (bytes == nullptr) return to_string(shown);
  return to_base64({reinterpret_cast<const char*>(bytes->data()), bytes->size()});
}

result<value> from_text(value_type type, std::string_view text) {
  value read;
  switch (type) {
    case value_type::null: return read;
    case value_type::string: return value(text);
    case value_type::datetime: return as_value(parse_datetime(text));
    case value_type::guid: return as_value(guid::parse(text));
    case value_type::binary: read = read_base64(text); break;
    case value_type::boolean: read = read_boolean(text); break;
    case value_type::int32: read = read_number<std::int32_t>(text); break;
    case value_type::int64: read = read_number<std::int64_t>(text); break;
    case value_type::float64: read = read_number<double>(text); break;
  }
  if (!read.is_null()) return read;
  return error(errc::invalid_value,
               fmt::format("{} is not a valid {}{}", excerpt(text), to_string(type),
                           type == value_type::binary ? " in base64" : ""));
}

result<value_type> parse_type_name(std::string_view name) {
  using enum value_type;
  for (const value_type type : {string, binary, boolean, int32, int64, float64, datetime, guid}) {
    if (name == fmt::format("Edm.{}", to_string(type))) return type;
  }
  return error(errc::invalid_value,
               excerpt(name) + " is not Edm. followed by String, Binary, Boolean, Int32, Int64, " +
                   "Double, DateTime or Guid");
}

}  // namespace tablecast::odata
