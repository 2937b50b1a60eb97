#include <tablecast/json.hpp>

#include <tablecast/limits.hpp>

#include "datetime.hpp"
#include "json_value.hpp"
#include "record.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <charconv>

namespace tablecast::detail {
namespace {

using json_kind = json_value::kind;
using json_output = rapidjson::Writer<rapidjson::StringBuffer>;

rapidjson::SizeType length_of(const std::string& text) {
  return static_cast<rapidjson::SizeType>(text.size());
}

void write_json(json_output& out, const json_value& item, std::size_t depth) {
  if (item.is == json_kind::null) return void(out.Null());
  if (item.is == json_kind::string) return void(out.String(item.text.data(), length_of(item.text)));
  if (item.is < json_kind::string)
    return void(out.RawValue(item.text.data(), item.text.size(), rapidjson::kNumberType));
  if (depth == limits::nesting_max) {
    throw exception(errc::invalid_value,
                    fmt::format("it is nested over {} levels deep", limits::nesting_max));
  }
  const bool is_object = item.is == json_kind::object;
  is_object ? out.StartObject() : out.StartArray();
  for (const json_value& each : item.items) {
    if (is_object) out.Key(each.name.data(), length_of(each.name));
    write_json(out, each, depth + 1);
  }
  is_object ? out.EndObject() : out.EndArray();
}

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

value number_in(std::string_view text) {
  if (const auto small = whole_text_as<std::int32_t>(text)) return *small;
  if (const auto large = whole_text_as<std::int64_t>(text)) return *large;
  const auto real = whole_text_as<double>(text);
  return real ? value(*real) : value(text);
}

value text_as(const std::string& text, value_type expected) {
  const auto or_text = [&](const auto& parsed) { return parsed ? value(*parsed) : value(text); };
  if (expected == value_type::datetime) return or_text(parse_datetime(text));
  if (expected == value_type::guid) return or_text(guid::parse(text));
  if (expected == value_type::float64) {
    const auto real = whole_text_as<double>(text);
    if (real && !std::isfinite(*real)) return *real;
  }
  const auto bytes = expected == value_type::binary ? from_hex(text) : std::nullopt;
  return bytes ? value_view{value_type::binary, *bytes}.copy() : value(text);
}

json_value step_into(const json_value& from, std::string_view member) {
  if (from.is == json_kind::object) return from[member];
  if (from.is != json_kind::array) return {};
  json_value found{json_kind::array};
  for (const json_value& element : from.items) {
    json_value next = step_into(element, member);
    if (next.is == json_kind::array) {
      std::ranges::move(next.items, std::back_inserter(found.items));
    } else if (next.is != json_kind::null) {
      found.items.push_back(std::move(next));
    }
  }
  return found;
}

}  // namespace

json_value json_in(const value& stored) {
  const auto* text = stored.get_if<std::string>();
  if (text == nullptr) return {};
  result<json_value> parsed = parse_json(*text);
  return parsed ? std::move(*parsed) : json_value();
}

std::string to_json(const json_value& tree) {
  rapidjson::StringBuffer text;
  json_output out(text);
  write_json(out, tree, 0);
  return {text.GetString(), text.GetSize()};
}

value as_in_json(value scalar) {
  if (const auto* time = scalar.get_if<datetime>()) return format_fixed_width(*time) + 'Z';
  const bool is_bytes = scalar.type() == value_type::guid || scalar.type() == value_type::binary;
  return is_bytes ? to_string(scalar) : std::move(scalar);
}

json_value json_of(const value& scalar) {
  if (scalar.is_null()) return {};
  if (const auto* time = scalar.get_if<datetime>(); time != nullptr && !is_storable(*time))
    throw exception(errc::invalid_value, "it holds a time that is on no day of 1601 to 9999");
  const auto* real = scalar.get_if<double>();
  json_kind is = json_kind::string;
  if (scalar.type() == value_type::boolean) is = json_kind::boolean;
  if (is_number(scalar.type()) && (real == nullptr || std::isfinite(*real))) is = json_kind::number;
  return {is, "", to_string(as_in_json(scalar))};
}

value value_of(const json_value& item, value_type expected) {
  switch (item.is) {
    case json_kind::null: return {};
    case json_kind::boolean: return item.text == "true";
    case json_kind::number: return number_in(item.text);
    case json_kind::string: return text_as(item.text, expected);
    case json_kind::array:
    case json_kind::object: break;
  }
  return to_json(item);
}

value follow_path(std::string_view path, const value& property) {
  json_value reached = json_in(property);
  for (std::size_t slash = path.find('/'); slash != std::string_view::npos;) {
    path.remove_prefix(slash + 1);
    slash = path.find('/');
    reached = step_into(reached, path.substr(0, slash));
  }
  return value_of(reached);
}

}  // namespace tablecast::detail
