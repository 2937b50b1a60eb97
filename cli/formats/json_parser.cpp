#include <tablecast/odata.hpp>
#include "formats/json.hpp"
#include "formats/terminal_text.hpp"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstdint>
#include <map>
#include <utility>

namespace tablecast::cli {
namespace {

using rapidjson::SizeType;

enum class json_kind : std::uint8_t { null, boolean, number, string };

/// A value stays text until all annotations are known, since one may follow its value.
struct member {
  std::string name;
  json_kind kind = json_kind::null;
  std::string text{};
};

/// Takes RapidJSON's events for one object. Returning false ends the parse.
class member_collector : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, member_collector> {
 public:
  const std::vector<member>& members() const { return members_; }
  const std::string& refusal() const { return refusal_; }

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
  bool Null() { return is_nested() ? nested_.Null() : set(json_kind::null, {}); }

  bool Bool(bool truth) {
    return is_nested() ? nested_.Bool(truth) : set(json_kind::boolean, truth ? "true" : "false");
  }

  bool RawNumber(const char* text, SizeType size, bool /*copy*/) {
    return is_nested() ? nested_.RawValue(text, size, rapidjson::kNumberType)
                       : set(json_kind::number, {text, size});
  }

  bool String(const char* text, SizeType size, bool /*copy*/) {
    return is_nested() ? nested_.String(text, size) : set(json_kind::string, {text, size});
  }

  bool Key(const char* text, SizeType size, bool /*copy*/) {
    if (is_nested()) return nested_.Key(text, size);
    members_.push_back({std::string(text, size)});
    return members_.size() <= json_members_max ||
           refuse(fmt::format("the object has over {} members", json_members_max));
  }

  bool StartObject() { return descend() && (!is_nested() || nested_.StartObject()); }
  bool StartArray() { return is_in_object() && descend() && nested_.StartArray(); }
  bool EndObject(SizeType /*size*/) { return !is_nested() || (nested_.EndObject() && ascend()); }
  bool EndArray(SizeType /*size*/) { return nested_.EndArray() && ascend(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  bool is_nested() const { return depth_ > 1; }
  bool is_in_object() { return depth_ > 0 || refuse("expected a JSON object, in { }"); }

  bool refuse(std::string reason) {
    refusal_ = std::move(reason);
    return false;
  }

  bool set(json_kind kind, std::string_view text) {
    if (!is_in_object()) return false;
    members_.back().kind = kind;
    members_.back().text = text;
    return true;
  }

  bool descend() {
    return ++depth_ <= json_depth_max ||
           refuse(fmt::format("the JSON is nested over {} levels deep", json_depth_max));
  }

  bool ascend() {
    --depth_;
    if (is_nested()) return true;
    set(json_kind::string, {nested_text_.GetString(), nested_text_.GetSize()});
    nested_text_.Clear();
    nested_.Reset(nested_text_);
    return true;
  }

  std::vector<member> members_;
  std::string refusal_;
  std::size_t depth_ = 0;
  rapidjson::StringBuffer nested_text_;
  rapidjson::Writer<rapidjson::StringBuffer> nested_{nested_text_};
};

error refusal(std::string reason) { return {errc::invalid_argument, std::move(reason)}; }

error syntax_error(std::string_view text, rapidjson::ParseErrorCode code, std::size_t offset) {
  const std::string_view rest = text.substr(std::min(offset, text.size()));
  const std::string place = rest.empty() ? "at the end" : "at " + excerpt(rest);
  if (code == rapidjson::kParseErrorStringInvalidEncoding) {
    return refusal(fmt::format("the text {} is not UTF-8; save it as UTF-8", place));
  }
  return refusal(fmt::format("invalid JSON {}: {}", place, rapidjson::GetParseError_En(code)));
}

result<value> infer_number(std::string_view text) {
  const bool is_whole = text.find_first_not_of("-0123456789") == std::string_view::npos;
  if (!is_whole) return odata::from_text(value_type::float64, text);
  for (const value_type type : {value_type::int32, value_type::int64}) {
    if (auto number = odata::from_text(type, text)) return number;
  }
  return value(text);  // A Double would lose digits.
}

result<value> to_value(const member& given, const member* annotation) {
  if (given.kind == json_kind::null) return value();
  if (annotation != nullptr) {
    const auto type = odata::parse_type_name(annotation->text);
    return type ? odata::from_text(*type, given.text) : type.error();
  }
  if (given.kind == json_kind::number) return infer_number(given.text);
  return odata::from_text(
      given.kind == json_kind::boolean ? value_type::boolean : value_type::string, given.text);
}

result<row> to_row(const std::vector<member>& members) {
  std::map<std::string_view, const member*> by_name;
  for (const member& each : members) {
    if (!by_name.emplace(each.name, &each).second) {
      return refusal(fmt::format("the object has {} twice", excerpt(each.name)));
    }
  }
  row fields;
  fields.reserve(members.size());
  for (const member& each : members) {
    // Azure's replies carry odata.etag and the like, which describe an entity and are not in it.
    if (each.name.ends_with(json_type_suffix) || each.name.starts_with("odata.")) continue;
    const auto annotation = by_name.find(each.name + std::string(json_type_suffix));
    auto held = to_value(each, annotation == by_name.end() ? nullptr : annotation->second);
    if (!held) return refusal(fmt::format("in {}, {}", excerpt(each.name), held.error().message()));
    fields.push_back({each.name, std::move(*held)});
  }
  return fields;
}

}  // namespace

result<row> parse_json_row(std::string_view text) {
  if (text.size() > json_row_bytes_max) {
    return refusal(fmt::format("the JSON is longer than {} MiB", json_row_bytes_max >> 20));
  }
  // Python writes NaN and Infinity bare.
  constexpr unsigned flags = rapidjson::kParseValidateEncodingFlag |
                             rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
  rapidjson::MemoryStream input(text.data(), text.size());
  member_collector collector;
  const rapidjson::ParseResult parsed = rapidjson::Reader().Parse<flags>(input, collector);
  if (!collector.refusal().empty()) return refusal(collector.refusal());
  if (parsed.IsError()) return syntax_error(text, parsed.Code(), parsed.Offset());
  if (input.Tell() < text.size()) {  // RapidJSON takes a NUL for the end.
    return syntax_error(text, rapidjson::kParseErrorDocumentRootNotSingular, input.Tell());
  }
  return to_row(collector.members());
}

}  // namespace tablecast::cli
