#pragma once

#include "fault.hpp"

#include <pugixml.hpp>

#include <string>
#include <string_view>

namespace tablecast::rest {

inline fault invalid_xml(const std::string& text) { return {400, "InvalidXmlDocument", text}; }

/// Empty text gives an empty root. Throws a fault unless the root has that name.
pugi::xml_document parse_xml(std::string_view text, const char* root);

std::string to_text(const pugi::xml_document& document);
response xml_response(int status, const pugi::xml_document& document);
void add_text(pugi::xml_node parent, const char* name, const std::string& text);

}  // namespace tablecast::rest
