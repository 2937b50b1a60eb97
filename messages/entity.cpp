#include <tablecast/entity.hpp>
#include <tablecast/mapping.hpp>

#include "record.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <charconv>
#include <ostream>

namespace tablecast {
namespace {

constexpr std::string_view etag_start = "W/\"datetime'";
constexpr std::string_view etag_end = "'\"";

bool spells_a_number(std::string_view text) {
  double number = 0;
  return !text.empty() && std::from_chars(text.begin(), text.end(), number).ptr == text.end();
}

}  // namespace

result<etag> etag::parse(std::string_view text) {
  if (text == "*") return any();
  if (text.starts_with(etag_start) && text.substr(etag_start.size()).ends_with(etag_end)) {
    std::string time(text.substr(etag_start.size()));
    time.resize(time.size() - etag_end.size());
    boost::replace_all(time, "%3A", ":");
    if (const auto timestamp = parse_datetime(time)) return etag(*timestamp);
  }
  return error(errc::invalid_argument, excerpt(text) + " is not an ETag");
}

std::string to_string(etag version) {
  if (version.is_any()) return "*";
  return fmt::format("{}{}{}", etag_start,
                     boost::replace_all_copy(to_string(version.timestamp()), ":", "%3A"), etag_end);
}

std::ostream& operator<<(std::ostream& out, etag version) { return out << to_string(version); }

value& entity::operator[](std::string_view name) { return properties[std::string(name)]; }

const value& entity::operator[](std::string_view name) const {
  static const value absent;
  const auto found = properties.find(name);
  return found == properties.end() ? absent : found->second;
}

bool entity::operator==(const entity& other) const {
  return partition_key == other.partition_key && row_key == other.row_key &&
         properties == other.properties && etag == other.etag;
}

void entity::throw_if_number(std::string_view name) const {
  const value& held = (*this)[name];
  const auto* text = held.get_if<std::string>();
  if (is_number(held.type()) || (text != nullptr && spells_a_number(*text)))
    throw exception(detail::misfit(*this, name));
}

std::ostream& operator<<(std::ostream& out, const entity& shown) {
  out << describe_key(shown.partition_key, shown.row_key);
  for (const auto& [name, property] : shown.properties) out << ' ' << name << '=' << property;
  return out;
}

result<std::size_t> size_of(const entity& measured) {
  return check_entity(measured.partition_key, measured.row_key, record::of(measured));
}

error detail::misfit(const entity& stored, std::string_view property) {
  const value& held = stored[property];
  const auto key = describe_key(stored.partition_key, stored.row_key);
  if (property == kind_property) {
    return {errc::type_mismatch,
            fmt::format("entity {} is of another kind: {}", key, excerpt(to_string(held)))};
  }
  return {errc::type_mismatch,
          fmt::format("property {} of entity {} is the {} {}, which does not fit the C++ type",
                      excerpt(property), key, to_string(held.type()), excerpt(to_string(held)))};
}

error detail::key_misfit(const entity& stored) {
  return {errc::type_mismatch, fmt::format("a key of entity {} does not fit the C++ type",
                                           describe_key(stored.partition_key, stored.row_key))};
}

error detail::check_was_read(const entity& stored, std::string_view property) {
  if (!stored.projection || std::ranges::count(stored.projection->select, property) > 0) return {};
  return {errc::type_mismatch,
          fmt::format("entity {} was read with a select that leaves out the member {}",
                      describe_key(stored.partition_key, stored.row_key), property)};
}

void detail::apply_changes(const entity& before, const entity& after, entity& stored) {
  stored.partition_key = after.partition_key;
  stored.row_key = after.row_key;
  for (const auto& [name, now] : after.properties) {
    // As bytes, since NaN does not equal itself.
    const value_view was = value_view::of(before[name]);
    if (was.type != now.type() || was.bytes != value_view::of(now).bytes) stored[name] = now;
  }
}

}  // namespace tablecast
