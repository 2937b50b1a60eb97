#include "service_properties.hpp"

#include <tablecast/odata.hpp>

#include "xml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tablecast::rest {
namespace {

constexpr const char* properties_root = "StorageServiceProperties";
constexpr std::array section_names = {"Logging", "HourMetrics", "MinuteMetrics", "Cors"};

constexpr std::string_view defaults =
    "<StorageServiceProperties>"
    "<Logging><Version>1.0</Version><Read>false</Read><Write>false</Write><Delete>false</Delete>"
    "<RetentionPolicy><Enabled>false</Enabled></RetentionPolicy></Logging>"
    "<HourMetrics><Version>1.0</Version><Enabled>false</Enabled>"
    "<RetentionPolicy><Enabled>false</Enabled></RetentionPolicy></HourMetrics>"
    "<MinuteMetrics><Version>1.0</Version><Enabled>false</Enabled>"
    "<RetentionPolicy><Enabled>false</Enabled></RetentionPolicy></MinuteMetrics>"
    "<Cors/></StorageServiceProperties>";

std::string annotation_for(const char* section) { return fmt::format("azure-{}", section); }

fault invalid_value(const char* name, std::string_view rule) {
  return {400, "InvalidXmlNodeValue", fmt::format("The element {} must be {}.", name, rule)};
}

bool copy_flag(pugi::xml_node from, pugi::xml_node to, const char* name) {
  const auto flag = odata::from_text(value_type::boolean, from.child_value(name));
  if (!flag) throw invalid_value(name, "true or false");
  add_text(to, name, to_string(*flag));
  return flag->as<bool>();
}

void copy_number(pugi::xml_node from, pugi::xml_node to, const char* name, int least, int most) {
  const auto number = odata::from_text(value_type::int32, from.child_value(name));
  if (!number || number->as<int>() < least || number->as<int>() > most) {
    throw invalid_value(name, fmt::format("from {} to {}", least, most));
  }
  add_text(to, name, to_string(*number));
}

void copy_retention(pugi::xml_node from, pugi::xml_node to) {
  const pugi::xml_node given = from.child("RetentionPolicy");
  const pugi::xml_node kept = to.append_child("RetentionPolicy");
  if (given.empty()) return add_text(kept, "Enabled", "false");
  if (copy_flag(given, kept, "Enabled")) copy_number(given, kept, "Days", 1, 365);
}

cors_rule rule_in(pugi::xml_node rule) {
  return {split_list(rule.child_value("AllowedOrigins")),
          split_list(rule.child_value("AllowedMethods")),
          split_list(rule.child_value("AllowedHeaders")),
          split_list(rule.child_value("ExposedHeaders")), rule.child_value("MaxAgeInSeconds")};
}

void copy_cors(pugi::xml_node from, pugi::xml_node to) {
  constexpr std::size_t rules_max = 5;
  constexpr std::size_t bytes_max = 2048;
  constexpr std::array<std::string_view, 8> methods = {"DELETE",  "GET",   "HEAD", "MERGE",
                                                       "OPTIONS", "PATCH", "POST", "PUT"};
  std::size_t rules = 0;
  std::size_t bytes = 0;
  for (const pugi::xml_node given : from.children("CorsRule")) {
    const cors_rule rule = rule_in(given);
    const auto is_known = [&](const std::string& each) {
      return std::ranges::count(methods, each) > 0;
    };
    if (rule.origins.empty()) throw invalid_value("AllowedOrigins", "a list of origins");
    if (rule.methods.empty() || !std::ranges::all_of(rule.methods, is_known)) {
      throw invalid_value("AllowedMethods", "a list of HTTP methods");
    }
    const pugi::xml_node kept = to.append_child("CorsRule");
    for (const char* name :
         {"AllowedOrigins", "AllowedMethods", "AllowedHeaders", "ExposedHeaders"}) {
      const std::string text = given.child_value(name);
      // It will stand in a header.
      if (std::ranges::any_of(text, [](char each) { return each >= 0 && each < ' '; }))
        throw invalid_value(name, "on one line");
      bytes += text.size();
      add_text(kept, name, text);
    }
    copy_number(given, kept, "MaxAgeInSeconds", 0, std::numeric_limits<int>::max());
    if (++rules > rules_max || bytes > bytes_max)
      throw invalid_xml("There are at most 5 CORS rules, of 2 KiB in all.");
  }
}

std::string checked_section(pugi::xml_node given) {
  const std::string_view name = given.name();
  pugi::xml_document checked;
  const pugi::xml_node kept = checked.append_child(given.name());
  if (name == "Cors") {
    copy_cors(given, kept);
    return to_text(checked);
  }
  add_text(kept, "Version", given.child("Version").text().as_string("1.0"));
  if (name == "Logging") {
    for (const char* flag : {"Read", "Write", "Delete"}) copy_flag(given, kept, flag);
  } else if (copy_flag(given, kept, "Enabled")) {
    copy_flag(given, kept, "IncludeAPIs");
  }
  copy_retention(given, kept);
  return to_text(checked);
}

}  // namespace

std::vector<cors_rule> stored_cors_rules(const store& tables) {
  const pugi::xml_document stored =
      parse_xml(tables.admin().annotations("").value()[annotation_for("Cors")], "Cors");
  std::vector<cors_rule> rules;
  for (const pugi::xml_node each : stored.child("Cors")) rules.push_back(rule_in(each));
  return rules;
}

response get_service_properties(const store& tables) {
  const annotation_map stored = tables.admin().annotations("").value();
  pugi::xml_document properties = parse_xml(defaults, properties_root);
  pugi::xml_node root = properties.child(properties_root);
  for (const char* name : section_names) {
    const auto found = stored.find(annotation_for(name));
    if (found == stored.end()) continue;
    const pugi::xml_node replaced = root.child(name);
    root.insert_copy_before(parse_xml(found->second, name).child(name), replaced);
    root.remove_child(replaced);
  }
  return xml_response(200, properties);
}

response set_service_properties(const store& tables, std::string_view xml) {
  if (xml.empty()) throw invalid_xml("The body is empty.");
  const pugi::xml_document given = parse_xml(xml, properties_root);
  annotation_map checked;
  for (const char* name : section_names) {
    const pugi::xml_node section = given.child(properties_root).child(name);
    if (!section.empty()) checked[annotation_for(name)] = checked_section(section);
  }
  for (const auto& [name, text] : checked) tables.admin().annotate("", name, text).value();
  return {202};
}

// The read-only copy is the store itself, so it is never behind.
response get_service_stats() {
  pugi::xml_document stats;
  const pugi::xml_node replication =
      stats.append_child("StorageServiceStats").append_child("GeoReplication");
  add_text(replication, "Status", "live");
  add_text(replication, "LastSyncTime", to_http_date(now()));
  return xml_response(200, stats);
}

}  // namespace tablecast::rest
