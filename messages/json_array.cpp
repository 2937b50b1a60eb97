#include "json_array.hpp"

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <utility>

namespace tablecast {
namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chose these.
struct element_collector : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, element_collector> {
  bool Default() const { return depth > 0; }
  bool Bool(bool flag) { return add(flag); }
  bool Int(int number) { return add(number); }
  bool Uint(unsigned number) { return Int64(number); }
  bool Double(double number) { return add(number); }

  bool Int64(std::int64_t number) {
    return std::in_range<std::int32_t>(number) ? add(static_cast<std::int32_t>(number))
                                               : add(number);
  }

  bool Uint64(std::uint64_t number) {
    return std::in_range<std::int64_t>(number) ? Int64(static_cast<std::int64_t>(number))
                                               : add(static_cast<double>(number));
  }

  bool String(const char* text, rapidjson::SizeType length, bool /*is_copy*/) {
    return add(std::string_view(text, length));
  }

  bool StartArray() { return ++depth > 0; }
  bool EndArray(rapidjson::SizeType /*count*/) { return depth-- > 0; }
  bool StartObject() { return depth++ > 0; }
  bool EndObject(rapidjson::SizeType /*count*/) { return depth-- > 0; }

  bool add(value element) {
    if (depth == 1) elements.push_back(std::move(element));
    return depth > 0;
  }

  int depth = 0;
  std::vector<value> elements;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::vector<value> elements_of(value_view stored) {
  if (stored.type != value_type::string) return {};
  rapidjson::MemoryStream text(stored.bytes.data(), stored.bytes.size());
  element_collector found;
  constexpr auto flags = rapidjson::kParseIterativeFlag | rapidjson::kParseFullPrecisionFlag;
  if (rapidjson::Reader().Parse<flags>(text, found).IsError()) return {};
  return std::move(found.elements);
}

}  // namespace tablecast
