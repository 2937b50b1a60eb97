#include "validation.hpp"

#include <tablecast/codec.hpp>
#include <tablecast/feed.hpp>
#include <tablecast/limits.hpp>

#include "datetime.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <locale>

namespace tablecast {
namespace {

bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_ascii_alphanumeric(char c) { return is_ascii_letter(c) || (c >= '0' && c <= '9'); }

error over_limit(errc code, std::string_view subject, std::size_t found, std::string_view unit,
                 std::size_t limit) {
  return {code, fmt::format("{} has {} {}; the limit is {}", subject, found, unit, limit)};
}

std::string describe_property(std::string_view name) { return "property " + excerpt(name); }

result<std::size_t> check_string(std::string_view property, std::string_view text) {
  const auto units = utf16_length(text);
  if (const auto reason = units ? std::nullopt : detail::reason_if_unstorable(text)) {
    return error(errc::invalid_value,
                 fmt::format("{} cannot be stored: {}", describe_property(property), *reason));
  }
  if (!units) {
    return error(errc::invalid_value,
                 describe_property(property) + " is not valid UTF-8; store raw bytes as a binary");
  }
  if (*units > limits::string_units_max) {
    return over_limit(errc::value_too_large, describe_property(property), *units, "characters",
                      limits::string_units_max);
  }
  return 4 + (2 * *units);
}

}  // namespace

void check_time_span(std::string_view what, std::chrono::milliseconds span) {
  require(span.count() > 0 && span <= std::chrono::years(100),
          fmt::format("{} must be from 1 ms to 100 years", what));
}

result<void> expiry_rule::check() const {
  return detail::capture<void>([&] {
    if (age) check_time_span("the age of expiry", *age);
    if (!property.empty()) check_property_name(property).value();
    require(!is_system_property(property),
            property + " cannot say when an entity expires; give an age instead");
  });
}

error check_table_name(std::string_view name) {
  const auto refuse = [&](std::string_view rule) {
    return error(errc::invalid_table_name, fmt::format("table name {} {}", excerpt(name), rule));
  };
  if (name.size() < limits::table_name_length_min || name.size() > limits::table_name_length_max) {
    return refuse(fmt::format("must have {} to {} characters", limits::table_name_length_min,
                              limits::table_name_length_max));
  }
  if (!is_ascii_letter(name[0]) || !std::ranges::all_of(name, is_ascii_alphanumeric)) {
    return refuse("must start with a letter and hold only the letters A to Z and digits");
  }
  if (boost::iequals(name, "tables", std::locale::classic())) return refuse("is reserved");
  return {};
}

error check_name(std::string_view what, std::string_view name) {
  const bool is_plain = std::ranges::all_of(
      name, [](char c) { return std::isalnum(c, std::locale::classic()) || c == '-' || c == '_'; });
  if (is_plain && !name.empty() && name.size() <= limits::name_length_max) return {};
  return {errc::invalid_argument, fmt::format("{} name {} must be 1 to {} letters, digits, - and _",
                                              what, excerpt(name), limits::name_length_max)};
}

result<std::size_t> check_key(std::string_view which, std::string_view key) {
  if (key.size() <= limits::key_units_max && is_plain_word(key)) return key.size();
  const auto units = utf16_length(key);
  if (!units) {
    return error(errc::invalid_key, fmt::format("{} {} is not valid UTF-8", which, excerpt(key)));
  }
  if (*units > limits::key_units_max) {
    return over_limit(errc::key_too_long, which, *units, "characters", limits::key_units_max);
  }
  for (std::string_view rest = key; !rest.empty(); rest.remove_prefix(1)) {
    if (const std::size_t banned = banned_in_keys(rest)) {
      return error(errc::invalid_key,
                   fmt::format("{} {} holds {}; keys may not hold / \\ # ? or control characters",
                               which, excerpt(key), excerpt(rest.substr(0, banned))));
    }
  }
  return *units;
}

void check_keys(const entity_key& key) {
  check_key(partition_key_name, key.partition_key).value();
  check_key(row_key_name, key.row_key).value();
}

result<std::size_t> check_property_name(std::string_view name) {
  const auto units = utf16_length(name);
  if (units && *units > limits::property_name_units_max) {
    return over_limit(errc::property_name_too_long, "the name of " + describe_property(name),
                      *units, "characters", limits::property_name_units_max);
  }
  if (!units || !is_identifier(name)) {
    return error(errc::invalid_property_name,
                 fmt::format("property name {} must start with a letter or _, and hold only "
                             "letters, digits and _",
                             excerpt(name)));
  }
  return *units;
}

result<std::size_t> check_value(std::string_view property, value_view checked) {
  const std::size_t bytes = checked.bytes.size();
  if (checked.type == value_type::string) return check_string(property, checked.bytes);
  if (checked.type == value_type::binary) {
    if (bytes <= limits::binary_bytes_max) return 4 + bytes;
    return over_limit(errc::value_too_large, describe_property(property), bytes, "bytes",
                      limits::binary_bytes_max);
  }
  if (checked.type == value_type::datetime && !is_storable(checked.read<datetime>())) {
    return error(errc::invalid_value,
                 describe_property(property) + " lies outside the years 1601 to 9999");
  }
  return bytes;
}

result<void> check_path(std::string_view path) {
  if (std::cmp_greater(std::ranges::count(path, '/'), limits::nesting_max)) {
    return error(errc::invalid_property_name,
                 fmt::format("path {} is over {} levels deep", excerpt(path), limits::nesting_max));
  }
  for (std::size_t start = 0, slash = 0; slash != std::string_view::npos; start = slash + 1) {
    slash = path.find('/', start);
    const result<std::size_t> name = check_property_name(path.substr(start, slash - start));
    if (name) continue;
    const bool has_dot = path.find('.') != std::string_view::npos;
    return error(name.error().code(),
                 name.error().message() + (has_dot ? "; a path is written like address/city" : ""));
  }
  return {};
}

result<std::size_t> check_property(const property_view& property) {
  const std::string_view name = property.name;
  if (is_system_property(name)) {
    return error(errc::invalid_property_name,
                 describe_property(name) + " has a name that is reserved for the system's own");
  }
  auto name_units = check_property_name(name);
  if (!name_units) return name_units;
  auto value_bytes = check_value(name, property.value);
  if (!value_bytes) return value_bytes;
  return 8 + (2 * *name_units) + *value_bytes;
}

result<std::size_t> check_entity(std::string_view partition_key, std::string_view row_key,
                                 const record& body) {
  auto partition_units = check_key(partition_key_name, partition_key);
  if (!partition_units) return partition_units;
  auto row_units = check_key(row_key_name, row_key);
  if (!row_units) return row_units;

  const auto subject = [&] { return "entity " + describe_key(partition_key, row_key); };
  if (body.properties.size() > limits::properties_max) {
    constexpr std::size_t system_properties = 3;
    return over_limit(errc::too_many_properties, subject(),
                      body.properties.size() + system_properties,
                      "properties with PartitionKey, RowKey and Timestamp",
                      limits::properties_max + system_properties);
  }
  std::size_t size = 4 + (2 * (*partition_units + *row_units));
  for (const auto& property : body.properties) {
    auto added = check_property(property);
    if (!added) return added;
    size += *added;
  }
  if (size > limits::entity_bytes_max) {
    const auto largest = std::ranges::max(
        body.properties, {}, [](const property_view& each) { return *check_property(each); });
    return over_limit(
        errc::entity_too_large,
        fmt::format("{}, whose largest is {},", subject(), describe_property(largest.name)), size,
        "bytes (two a character)", limits::entity_bytes_max);
  }
  return size;
}

error check_copies(std::uint32_t copies) {
  if (copies >= 1 && copies <= limits::copies_max) return {};
  return {errc::invalid_argument,
          fmt::format("a pool has from 1 to {} copies, not {}", limits::copies_max, copies)};
}

}  // namespace tablecast
