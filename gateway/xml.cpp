#include "xml.hpp"

#include <sstream>

namespace tablecast::rest {

pugi::xml_document parse_xml(std::string_view text, const char* root) {
  constexpr std::size_t bytes_max = 64 << 10;
  if (text.size() > bytes_max) throw invalid_xml("The XML is longer than 64 KiB.");
  pugi::xml_document document;
  if (text.empty()) {
    document.append_child(root);
    return document;
  }
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!parsed)
    throw invalid_xml(std::string("The XML is not valid: ") + parsed.description() + ".");
  if (document.child(root).empty())
    throw invalid_xml(std::string("The XML's root must be ") + root + ".");
  return document;
}

std::string to_text(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
  return std::move(text).str();
}

response xml_response(int status, const pugi::xml_document& document) {
  constexpr std::string_view preamble = "\xef\xbb\xbf<?xml version=\"1.0\" encoding=\"utf-8\"?>";
  response reply{status, {}, std::string(preamble) + to_text(document)};
  reply.headers.add("Content-Type", "application/xml");
  return reply;
}

void add_text(pugi::xml_node parent, const char* name, const std::string& text) {
  parent.append_child(name).text() = text.c_str();
}

}  // namespace tablecast::rest
