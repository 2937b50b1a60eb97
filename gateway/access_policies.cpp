#include "access_policies.hpp"

#include "xml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tablecast::rest {
namespace {

constexpr const char* annotation_name = "azure-access-policies";
constexpr const char* policies_root = "SignedIdentifiers";
constexpr std::size_t policies_max = 5;
constexpr std::ptrdiff_t id_characters_max = 64;

pugi::xml_document stored_policies(const store& tables, std::string_view table) {
  if (table.empty()) throw no_such_resource();  // Which would mean the store's annotations.
  return parse_xml(tables.admin().annotations(table).value()[annotation_name], policies_root);
}

access_terms terms_of(pugi::xml_node identifier) {
  const pugi::xml_node policy = identifier.child("AccessPolicy");
  return {policy.child_value("Start"), policy.child_value("Expiry"),
          policy.child_value("Permission")};
}

std::string with_seven_digits(const std::string& text) {
  const auto time = parse_datetime(text);
  if (!time) throw invalid_xml("A policy's times must be in ISO 8601.");
  const datetime whole = floor<std::chrono::seconds>(*time);
  std::string shown = to_string(whole);
  return shown.insert(shown.size() - 1, fmt::format(".{:07}", (*time - whole).count()));
}

void add_policy(pugi::xml_node root, const std::string& id, const access_terms& terms) {
  const auto starts_a_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  if (id.empty() || std::ranges::count_if(id, starts_a_character) > id_characters_max) {
    throw invalid_xml("A policy's Id has 1 to 64 characters.");
  }
  if (!are_table_permissions(terms.permissions))
    throw invalid_xml("A policy's Permission is drawn from raud, in that order.");
  pugi::xml_node identifier = root.append_child("SignedIdentifier");
  add_text(identifier, "Id", id);
  if (terms.start.empty() && terms.expiry.empty() && terms.permissions.empty()) return;
  const pugi::xml_node policy = identifier.append_child("AccessPolicy");
  if (!terms.start.empty()) add_text(policy, "Start", with_seven_digits(terms.start));
  if (!terms.expiry.empty()) add_text(policy, "Expiry", with_seven_digits(terms.expiry));
  if (!terms.permissions.empty()) add_text(policy, "Permission", terms.permissions);
}

}  // namespace

bool are_table_permissions(std::string_view letters) {
  for (const char each : std::string_view("raud")) {
    if (letters.starts_with(each)) letters.remove_prefix(1);
  }
  return letters.empty();
}

std::optional<access_terms> find_access_policy(const store& tables, std::string_view table,
                                               std::string_view id) {
  // Any other failure may pass, so it must not look like a refusal, which SDKs do not retry.
  const error lack = tables.open_table(table).error();
  if (lack == errc::table_not_found || lack == errc::invalid_table_name) return std::nullopt;
  const pugi::xml_document stored = stored_policies(tables, table);
  for (const pugi::xml_node each : stored.child(policies_root)) {
    if (each.child_value("Id") == id) return terms_of(each);
  }
  return std::nullopt;
}

response get_access_policies(const store& tables, std::string_view table) {
  return xml_response(200, stored_policies(tables, table));
}

response set_access_policies(const store& tables, std::string_view table, std::string_view xml) {
  if (table.empty()) throw no_such_resource();
  const pugi::xml_document given = parse_xml(xml, policies_root);
  pugi::xml_document checked;
  const pugi::xml_node root = checked.append_child(policies_root);
  std::set<std::string> ids;
  for (const pugi::xml_node each : given.child(policies_root).children("SignedIdentifier")) {
    if (!ids.insert(each.child_value("Id")).second)
      throw invalid_xml("Two policies have the same Id.");
    if (ids.size() > policies_max)
      throw invalid_xml("A table has at most 5 stored access policies.");
    add_policy(root, each.child_value("Id"), terms_of(each));
  }
  tables.admin().annotate(table, annotation_name, to_text(checked)).value();
  return {204};
}

}  // namespace tablecast::rest
