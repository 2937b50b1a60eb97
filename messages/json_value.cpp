#include "json_value.hpp"

#include <tablecast/limits.hpp>

#include <fmt/format.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <utility>

namespace tablecast {
namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chose these.
struct json_tree_builder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, json_tree_builder> {
  using kind = json_value::kind;
  using size = rapidjson::SizeType;
  static constexpr std::size_t depth_max = limits::nesting_max;

  bool Null() { return add(kind::null, ""); }
  bool Bool(bool truth) { return add(kind::boolean, truth ? "true" : "false"); }
  bool StartObject() { return start(kind::object); }
  bool StartArray() { return start(kind::array); }
  bool EndObject(size /*count*/) { return end(); }
  bool EndArray(size /*count*/) { return end(); }

  bool RawNumber(const char* text, size length, bool /*is_copy*/) {
    return add(kind::number, {text, length});
  }

  bool String(const char* text, size length, bool /*is_copy*/) {
    return add(kind::string, {text, length});
  }

  bool Key(const char* text, size length, bool /*is_copy*/) {
    name.assign(text, length);
    return true;
  }

  bool add(kind is, std::string text) {
    open.back().items.push_back({is, std::exchange(name, {}), std::move(text)});
    return true;
  }

  bool start(kind is) {
    if (open.size() > depth_max) return false;
    open.push_back({is, std::exchange(name, {})});
    return true;
  }

  bool end() {
    open[open.size() - 2].items.push_back(std::move(open.back()));
    open.pop_back();
    return true;
  }

  std::string name;
  std::vector<json_value> open = std::vector<json_value>(1);  ///< The first gets the whole value.
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

const json_value& detail::json_value::operator[](std::string_view member) const {
  static const json_value absent;
  const auto found = std::ranges::find(items, member, &json_value::name);
  return found == items.end() ? absent : *found;
}

result<json_value> parse_json(std::string_view text, json_input form) {
  const auto flaw = [&](std::size_t offset, std::string_view cause) {
    const auto line = 1 + std::ranges::count(text.substr(0, offset), '\n');
    return error(errc::invalid_argument, fmt::format("line {}: not JSON: {}", line, cause));
  };
  constexpr auto flags = rapidjson::kParseValidateEncodingFlag |
                         rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseStopWhenDoneFlag;
  rapidjson::MemoryStream bytes(text.data(), text.size());
  rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> input(bytes);
  json_tree_builder built;
  const rapidjson::ParseResult parsed = rapidjson::Reader().Parse<flags>(input, built);
  if (parsed.Code() == rapidjson::kParseErrorTermination)
    return flaw(parsed.Offset(),
                fmt::format("nested over {} levels deep", json_tree_builder::depth_max));
  if (parsed.IsError()) return flaw(parsed.Offset(), rapidjson::GetParseError_En(parsed.Code()));

  const std::size_t rest = text.find_first_not_of(" \t\r\n", input.Tell());
  if (form == json_input::document && rest != std::string_view::npos)
    return flaw(rest, "more follows the value");
  return std::move(built.open.front().items.front());
}

}  // namespace tablecast
