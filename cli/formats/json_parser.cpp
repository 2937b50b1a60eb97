#include <tablecast/odata.hpp>
#include "formats/json.hpp"
#include "formats/refusal.hpp"
#include "formats/terminal_text.hpp"

#include <fmt/format.h>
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

using json_kind = cell::kind;

/// Takes RapidJSON's events for one object. Returning false ends the parse.
class member_collector : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, member_collector> {
 public:
  std::vector<cell>& members() { return members_; }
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
    members_.back().is = kind;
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
    set(json_kind::nested, {nested_text_.GetString(), nested_text_.GetSize()});
    nested_text_.Clear();
    nested_.Reset(nested_text_);
    return true;
  }

  std::vector<cell> members_;
  std::string refusal_;
  std::size_t depth_ = 0;
  rapidjson::StringBuffer nested_text_;
  rapidjson::Writer<rapidjson::StringBuffer> nested_{nested_text_};
};

error syntax_error(std::string_view text, rapidjson::ParseErrorCode code, std::size_t offset) {
  const std::string_view rest = text.substr(std::min(offset, text.size()));
  const std::string place = rest.empty() ? "at the end" : "at " + excerpt(rest);
  if (code == rapidjson::kParseErrorStringInvalidEncoding) {
    return refusal(fmt::format("the text {} is not UTF-8", place));
  }
  return refusal(fmt::format("invalid JSON {}: {}", place, rapidjson::GetParseError_En(code)));
}

error check_for_repeats(const std::vector<cell>& members) {
  std::vector<std::string_view> names;
  names.reserve(members.size());
  for (const cell& each : members) names.emplace_back(each.heading);
  std::ranges::sort(names);
  const auto repeat = std::ranges::adjacent_find(names);
  return repeat == names.end() ? error()
                               : refusal(fmt::format("the object has {} twice", excerpt(*repeat)));
}

/// An annotation may come before its value or after it.
error apply_annotations(std::vector<cell>& members) {
  std::map<std::string, std::string, std::less<>> type_names;
  std::erase_if(members, [&](const cell& each) {
    const std::string& name = each.heading;
    if (name.ends_with(json_type_suffix))
      type_names[name.substr(0, name.size() - json_type_suffix.size())] = each.text;
    // Azure's replies carry odata.etag and the like, which describe an entity and are not in it.
    return name.ends_with(json_type_suffix) || name.starts_with("odata.") ||
           name.starts_with("@odata.");
  });
  for (cell& each : members) {
    const auto named = type_names.find(each.heading);
    if (named == type_names.end() || each.is == json_kind::null) continue;
    const auto type = odata::parse_type_name(named->second);
    if (!type)
      return refusal(fmt::format("in {}, {}", excerpt(each.heading), type.error().message()));
    each.declared = *type;
  }
  return {};
}

}  // namespace

result<std::vector<cell>> parse_json_cells(std::string_view text) {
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
  if (error repeat = check_for_repeats(collector.members())) return repeat;
  if (error unknown = apply_annotations(collector.members())) return unknown;
  return std::move(collector.members());
}

}  // namespace tablecast::cli
