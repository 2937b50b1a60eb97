#include "formats/cell.hpp"

#include "formats/terminal_text.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <charconv>
#include <utility>

namespace tablecast::cli {

value_type cell::own_type() const {
  if (declared) return *declared;
  if (is == kind::boolean) return value_type::boolean;
  if (is != kind::number) return value_type::string;
  if (text.find_first_not_of("-0123456789") != std::string::npos) return value_type::float64;
  std::int64_t whole = 0;
  // A Double would lose digits.
  if (std::from_chars(text.data(), text.data() + text.size(), whole).ec != std::errc())
    return value_type::string;
  return std::in_range<std::int32_t>(whole) ? value_type::int32 : value_type::int64;
}

result<value_type> parse_type(std::string_view name) {
  using enum value_type;
  const std::string_view bare = name.substr(boost::istarts_with(name, "Edm.") ? 4 : 0);
  for (const value_type type : {string, int32, float64, boolean, int64, datetime, guid, binary}) {
    if (bare == to_string(type) || boost::iequals(bare, to_string(type))) return type;
  }
  return error(
      errc::invalid_value,
      excerpt(name) + " is not String, Binary, Boolean, Int32, Int64, Double, DateTime or Guid");
}

}  // namespace tablecast::cli
