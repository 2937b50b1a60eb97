#include <tablecast/value.hpp>

#include "record.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cmath>
#include <ostream>

namespace tablecast {
namespace {

/// The shortest text that reads back as the same number, and never as an integer.
std::string format_double(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

result<guid> guid::parse(std::string_view text) {
  guid id;
  const auto bytes = from_hex(boost::erase_all_copy(std::string(text), "-"));
  if (bytes && bytes->size() == id.bytes.size()) {
    std::ranges::copy(*bytes, id.bytes.begin());
    if (boost::iequals(to_string(id), text)) return id;
  }
  return error(errc::invalid_value, excerpt(text) + " is not a guid of 8-4-4-4-12 hex digits");
}

std::string to_string(const guid& id) {
  std::string text = to_hex(std::string(id.bytes.begin(), id.bytes.end()));
  for (const std::size_t position : {20U, 16U, 12U, 8U}) text.insert(position, 1, '-');
  return text;
}

std::string_view to_string(value_type type) {
  switch (type) {
    case value_type::null: break;
    case value_type::string: return "String";
    case value_type::binary: return "Binary";
    case value_type::boolean: return "Boolean";
    case value_type::int32: return "Int32";
    case value_type::int64: return "Int64";
    case value_type::float64: return "Double";
    case value_type::datetime: return "DateTime";
    case value_type::guid: return "Guid";
  }
  return "Null";
}

void value::throw_mismatch(value_type wanted) const {
  throw exception(errc::type_mismatch,
                  fmt::format("the value is {}, not {}", to_string(type()), to_string(wanted)));
}

std::string to_string(const value& shown) {
  switch (shown.type()) {
    case value_type::null: break;
    case value_type::string: return shown.as<std::string>();
    case value_type::binary: return to_hex(value_view::of(shown).bytes);
    case value_type::boolean: return shown.as<bool>() ? "true" : "false";
    case value_type::int32: return std::to_string(shown.as<std::int32_t>());
    case value_type::int64: return std::to_string(shown.as<std::int64_t>());
    case value_type::float64: return format_double(shown.as<double>());
    case value_type::datetime: return to_string(shown.as<datetime>());
    case value_type::guid: return to_string(shown.as<guid>());
  }
  return {};
}

std::ostream& operator<<(std::ostream& out, const value& shown) { return out << to_string(shown); }

}  // namespace tablecast
