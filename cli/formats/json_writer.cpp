#include <tablecast/odata.hpp>
#include "formats/json.hpp"

#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>

namespace tablecast::cli {
namespace {

using json_writer = rapidjson::Writer<rapidjson::StringBuffer>;

void write_string(json_writer& out, const std::string& text) {
  out.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

/// Whether the value's text is a JSON literal that reads back as the same type.
bool is_literal(const value& held) {
  if (const auto* number = held.get_if<double>()) return std::isfinite(*number);
  return held.type() == value_type::boolean || held.type() == value_type::int32;
}

void write_field(json_writer& out, const field& written) {
  const auto& [name, held, keeps_type] = written;
  const bool is_plain = held.is_null() || is_literal(held) || held.type() == value_type::string;
  if (keeps_type && !is_plain && name != timestamp_name) {
    write_string(out, name + std::string(json_type_suffix));
    write_string(out, fmt::format("Edm.{}", to_string(held.type())));
  }
  write_string(out, name);
  const std::string text = odata::to_text(held);
  if (held.is_null()) {
    out.Null();
  } else if (is_literal(held) || (!keeps_type && held.type() == value_type::int64)) {
    out.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  } else {
    write_string(out, text);
  }
}

}  // namespace

std::string to_json_line(const row& fields) {
  rapidjson::StringBuffer buffer;
  json_writer out(buffer);
  out.StartObject();
  for (const field& each : fields) write_field(out, each);
  out.EndObject();
  return std::string(buffer.GetString(), buffer.GetSize()) + '\n';
}

}  // namespace tablecast::cli
