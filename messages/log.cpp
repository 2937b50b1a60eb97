#include <tablecast/log.hpp>

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstdio>

namespace tablecast {

std::string_view to_string(log_level level) {
  if (level == log_level::info) return "info";
  return level == log_level::warning ? "warning" : "error";
}

std::string to_json(const log_record& record) {
  rapidjson::StringBuffer text;
  rapidjson::Writer<rapidjson::StringBuffer> out(text);
  const auto member = [&](std::string_view name, std::string_view held) {
    for (const std::string_view each : {name, held})
      out.String(each.begin(), static_cast<rapidjson::SizeType>(each.size()));
  };
  out.StartObject();
  member("time", to_string(record.time));
  member("level", to_string(record.level));
  member("event", record.event);
  member("message", record.message);
  for (const auto& [name, held] : record.fields) member(name, held);
  out.EndObject();
  return text.GetString();
}

log_sink log_to_standard_error(log_level least) {
  return [least](const log_record& record) {
    if (record.level >= least)
      static_cast<void>(std::fputs((to_json(record) + '\n').c_str(), stderr));
  };
}

}  // namespace tablecast
