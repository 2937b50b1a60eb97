#include "entity_json.hpp"

#include <tablecast/odata.hpp>

#include "address.hpp"
#include "fault.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <cmath>

namespace tablecast::rest {
namespace {

using rapidjson::SizeType;

constexpr std::string_view type_suffix = "@odata.type";

/// Far more than an entity can hold, since nulls and annotations count too.
constexpr std::size_t members_max = 4096;

/// A value stays text until all annotations are known, since one may follow its value.
struct member {
  value_type looks_like = value_type::null;  ///< Any number looks like an Int32.
  std::string text{};
};

using member_map = std::map<std::string, member, std::less<>>;

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
struct flat_object_reader : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, flat_object_reader> {
  static bool Default() { return false; }
  bool StartObject() { return !std::exchange(has_started, true); }
  static bool EndObject(SizeType /*members*/) { return true; }
  bool Null() const { return last != nullptr; }
  bool Bool(bool truth) const { return set(value_type::boolean, truth ? "true" : "false"); }
  bool RawNumber(const char* text, SizeType size, bool /*copy*/) const {
    return set(value_type::int32, {text, size});
  }
  bool String(const char* text, SizeType size, bool /*copy*/) const {
    return set(value_type::string, {text, size});
  }

  bool Key(const char* text, SizeType size, bool /*copy*/) {
    const auto [place, is_new] = members.try_emplace(std::string(text, size));
    if (!is_new)
      throw fault(400, "DuplicatePropertiesSpecified", "A property is given more than once.");
    if (members.size() > members_max)
      throw fault(400, "TooManyProperties", "The entity has too many properties.");
    last = &place->second;
    return true;
  }

  bool set(value_type looks_like, std::string_view text) const {
    if (last != nullptr) *last = {looks_like, std::string(text)};
    return last != nullptr;
  }

  member_map members;
  member* last = nullptr;
  bool has_started = false;
};
// NOLINTEND(readability-identifier-naming)

member_map read_members(std::string_view json) {
  constexpr unsigned flags =
      rapidjson::kParseValidateEncodingFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::MemoryStream input(json.data(), json.size());
  flat_object_reader reader;
  const rapidjson::ParseResult parsed = rapidjson::Reader().Parse<flags>(input, reader);
  if (parsed.Code() == rapidjson::kParseErrorTermination) {
    throw invalid_input("The body must be one JSON object, with no object or array in it.");
  }
  if (parsed.IsError() || input.Tell() < json.size()) {
    throw invalid_input(fmt::format("The JSON is not valid at byte {}: {}", input.Tell(),
                                    rapidjson::GetParseError_En(parsed.Code())));
  }
  return std::move(reader.members);
}

/// JavaScript sends its large whole numbers bare, and expects numbers back.
result<value> infer_number(std::string_view text) {
  constexpr std::int64_t exact_max = std::int64_t{1} << 53;
  if (auto small = odata::from_text(value_type::int32, text)) return small;
  auto wide = odata::from_text(value_type::int64, text);
  if (wide && (wide->as<std::int64_t>() > exact_max || wide->as<std::int64_t>() < -exact_max))
    return wide;
  return odata::from_text(value_type::float64, text);
}

result<value> read_value(member& given, const member* annotation) {
  if (annotation != nullptr && annotation->looks_like != value_type::null) {
    const auto type = odata::parse_type_name(annotation->text);
    if (!type) return type.error();
    if (*type == value_type::datetime && given.text.find('-') == 4 && given.text < "1601") {
      throw fault(400, "OutOfRangeInput", "A DateTime must not be before the year 1601.");
    }
    return odata::from_text(*type, given.text);
  }
  if (given.looks_like == value_type::string) return value(std::move(given.text));
  return given.looks_like == value_type::boolean ? value(given.text == "true")
                                                 : infer_number(given.text);
}

class json_builder {
 public:
  explicit json_builder(const json_style& style) : style_(style) { out_.StartObject(); }

  /// `suffix` says whether the reply is a list.
  void describe(std::string_view table, std::string_view suffix) {
    if (style_.level == metadata::none) return;
    std::string link = fmt::format("{}/$metadata#{}{}", style_.base, table, suffix);
    if (!style_.select.empty()) link += fmt::format("&$select={}", fmt::join(style_.select, ","));
    text_member("odata.metadata", link);
  }

  void list(const auto& items, auto add_members) {
    string("value");
    out_.StartArray();
    for (const auto& each : items) {
      out_.StartObject();
      add_members(each);
      out_.EndObject();
    }
    out_.EndArray();
  }

  void table_members(const std::string& name) {
    if (style_.level == metadata::full) identify("Tables", "Tables('" + name + "')", {});
    text_member("TableName", name);
  }

  void entity_members(std::string_view table, const entity& shown) {
    if (style_.level == metadata::full)
      identify(table, entity_path(table, shown), to_string(shown.etag));
    if (style_.level == metadata::minimal) text_member("odata.etag", to_string(shown.etag));
    if (is_selected("PartitionKey")) text_member("PartitionKey", shown.partition_key);
    if (is_selected("RowKey")) text_member("RowKey", shown.row_key);
    if (is_selected("Timestamp")) {
      if (style_.level == metadata::full) annotate("Timestamp", value_type::datetime);
      text_member("Timestamp", to_string(shown.timestamp()));
    }
    if (style_.select.empty()) {
      for (const auto& [name, held] : shown.properties) property(name, held);
    }
    for (const std::string& name : style_.select) {
      if (name != "PartitionKey" && name != "RowKey" && name != "Timestamp")
        property(name, shown[name]);
    }
  }

  std::string finish() {
    out_.EndObject();
    return {buffer_.GetString(), buffer_.GetSize()};
  }

 private:
  bool is_selected(std::string_view name) const {
    return style_.select.empty() || std::ranges::count(style_.select, name) > 0;
  }

  void string(std::string_view text) {
    out_.String(text.data(), static_cast<SizeType>(text.size()));
  }

  void text_member(std::string_view name, std::string_view text) {
    string(name);
    string(text);
  }

  void identify(std::string_view table, const std::string& path, const std::string& version) {
    text_member("odata.type", fmt::format("{}.{}", style_.account, table));
    text_member("odata.id", fmt::format("{}/{}", style_.base, path));
    if (!version.empty()) text_member("odata.etag", version);
    text_member("odata.editLink", path);
  }

  void annotate(std::string_view name, value_type type) {
    text_member(std::string(name).append(type_suffix), fmt::format("Edm.{}", to_string(type)));
  }

  void property(const std::string& name, const value& held) {
    if (const auto* text = held.get_if<std::string>()) return text_member(name, *text);
    const auto* real = held.get_if<double>();
    const bool is_literal = held.is_null() || held.type() == value_type::boolean ||
                            held.type() == value_type::int32 ||
                            (real != nullptr && std::isfinite(*real));
    if (!is_literal) {
      if (style_.level != metadata::none) annotate(name, held.type());
      return text_member(name, odata::to_text(held));
    }
    std::string text = held.is_null() ? "null" : odata::to_text(held);
    // Only its point tells a Double from an Int32.
    if (real != nullptr && text.find('.') == std::string::npos)
      text.insert(std::min(text.find('e'), text.size()), ".0");
    string(name);
    out_.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }

  static constexpr std::size_t usual_bytes = 2048;

  const json_style& style_;
  rapidjson::StringBuffer buffer_{nullptr, usual_bytes};
  rapidjson::Writer<rapidjson::StringBuffer> out_{buffer_};
};

}  // namespace

property_map parse_properties(std::string_view json) {
  member_map members = read_members(json);
  property_map properties;
  std::string annotation_name;
  for (auto& [name, given] : members) {
    if (given.looks_like == value_type::null || name.ends_with(type_suffix) ||
        name.starts_with("odata.") || name == "Timestamp") {
      continue;
    }
    const auto annotation = members.find(annotation_name.assign(name).append(type_suffix));
    result<value> read =
        read_value(given, annotation == members.end() ? nullptr : &annotation->second);
    if (!read) throw invalid_input(fmt::format("In {}, {}.", name, read.error().message()));
    if (*read == 0.0) *read = 0.0;  // Not -0.0.
    properties.emplace_hint(properties.end(), name, std::move(*read));
  }
  return properties;
}

std::string entity_to_json(const json_style& style, std::string_view table, const entity& shown) {
  json_builder json(style);
  json.describe(table, "/@Element");
  json.entity_members(table, shown);
  return json.finish();
}

std::string entities_to_json(const json_style& style, std::string_view table,
                             std::span<const entity> shown) {
  json_builder json(style);
  json.describe(table, "");
  json.list(shown, [&](const entity& each) { json.entity_members(table, each); });
  return json.finish();
}

std::string table_to_json(const json_style& style, const std::string& name) {
  json_builder json(style);
  json.describe("Tables", "/@Element");
  json.table_members(name);
  return json.finish();
}

std::string tables_to_json(const json_style& style, std::span<const std::string> names) {
  json_builder json(style);
  json.describe("Tables", "");
  json.list(names, [&](const std::string& each) { json.table_members(each); });
  return json.finish();
}

std::string json_string(std::string_view text) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer>{buffer}.String(text.data(),
                                                            static_cast<SizeType>(text.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

response json_response(int status, metadata level, std::string json) {
  static constexpr std::array names = {"no", "minimal", "full"};
  response reply{status, {}, std::move(json)};
  reply.headers.add("Content-Type",
                    fmt::format("application/json;odata={}metadata;streaming=true;charset=utf-8",
                                names.at(static_cast<std::size_t>(level))));
  return reply;
}

}  // namespace tablecast::rest
