#include "operation.hpp"

#include <tablecast/odata.hpp>

#include "server_log.hpp"

#include <algorithm>
#include <set>

namespace tablecast::rest {
namespace {

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

void refuse_atom(std::string_view media_type) {
  if (!mentions(media_type, "json") &&
      (mentions(media_type, "atom") || mentions(media_type, "application/xml"))) {
    throw fault(415, "AtomFormatNotSupported", "Atom format is not supported.");
  }
}

std::vector<std::string> read_select(std::string_view text) {
  std::vector<std::string> names = split_list(text);
  if (names.size() > limits::selected_properties_max)
    throw invalid_input("$select names more than 255 properties.");
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& each) { return !seen.insert(each).second; });
  if (seen.contains("*")) names.clear();
  for (const std::string& each : names) {
    if (each != "Timestamp" && !(prop(each) == "").check())
      throw invalid_input("$select holds something that is not a property's name.");
  }
  return names;
}

}  // namespace

std::string_view operation::method() const {
  constexpr std::string_view tunnel = "X-HTTP-Method";
  std::string_view verb = asked.method;
  if (const auto meant = asked.headers.find(tunnel)) {
    if (verb != "POST")
      throw fault(400, "XMethodNotUsingPost", "X-HTTP-Method needs the verb POST.");
    if (asked.headers.count(tunnel) > 1 || mentions(*meant, ",")) {
      throw fault(400, "XMethodIncorrectCount", "X-HTTP-Method is given more than once.");
    }
    verb = *meant;
    if (verb != "MERGE" && verb != "PATCH" && verb != "PUT" && verb != "DELETE") {
      throw fault(400, "XMethodIncorrectValue", "X-HTTP-Method must be MERGE, PUT or DELETE.");
    }
  }
  return verb == "PATCH" ? "MERGE" : verb;
}

json_style operation::style() const {
  const std::string_view wanted =
      where.parameters.find("$format").value_or(asked.headers["Accept"]);
  refuse_atom(wanted);
  json_style chosen{metadata::minimal, where.base, owner.name()};
  if (mentions(wanted, "odata=nometadata")) chosen.level = metadata::none;
  if (mentions(wanted, "odata=fullmetadata")) chosen.level = metadata::full;
  if (const auto names = where.parameters.find("$select")) chosen.select = read_select(*names);
  return chosen;
}

std::size_t operation::page_size() const {
  const auto top =
      odata::from_text(value_type::int32, where.parameters.find("$top").value_or("1000"));
  if (!top || top->as<int>() < 0 || top->as<int>() > int{limits::page_entities_max}) {
    throw invalid_input("$top must be from 0 to 1000.");
  }
  return top->as<int>();
}

filter operation::where_clause() const {
  for (const char* unsupported : {"$orderby", "$skip", "$count", "$inlinecount", "$expand"}) {
    if (!where.parameters.find(unsupported)) continue;
    throw fault(501, "NotImplemented", std::string(unsupported) + " is not implemented.");
  }
  result<filter> parsed =
      filter::parse(where.parameters["$filter"], on_key_mismatch::match_nothing);
  const std::string& problem = parsed.error().message();
  if (mentions(problem, "is not one of the functions")) throw fault(501, "NotImplemented", problem);
  return std::move(parsed).value();
}

property_map operation::body() const {
  refuse_atom(asked.headers["Content-Type"]);
  return parse_properties(asked.body);
}

response operation::audited(std::string name, std::string table,
                            const std::function<response()>& change) const {
  const detail::server_log log(tables);
  const detail::audited_call record{std::move(name), std::move(table), "", "", asked.client};
  log.audit(record);
  try {
    return change();
  } catch (const std::exception&) {
    log.audit_failure(record, fault::current(record.table).code());
    throw;
  }
}

response operation::created(const std::string& path,
                            const std::function<std::string(const json_style&)>& to_json) const {
  const std::string_view preferred = asked.headers["Prefer"];
  const bool is_bare = preferred == "return-no-content";
  response reply = is_bare ? response{204} : json_response(201, style().level, to_json(style()));
  if (is_bare || preferred == "return-content")
    reply.headers.add("Preference-Applied", std::string(preferred));
  reply.headers.add("Location", where.base + "/" + path);
  if (is_bare) reply.headers.add("DataServiceId", where.base + "/" + path);
  return reply;
}

}  // namespace tablecast::rest
