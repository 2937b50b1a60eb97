#pragma once

#include <string>
#include <string_view>

namespace tablecast::cli {

std::string_view trimmed(std::string_view text);
inline bool is_blank(std::string_view text) { return trimmed(text).empty(); }

/// Its letters in lower case, and its digits.
std::u32string essence_of(std::string_view text);

/// Whether they differ only in letter case, blanks and punctuation.
bool are_alike(std::string_view a, std::string_view b);

bool is_legal_property_name(const std::string& name);

/// A legal name that reads like the heading: "First Name" gives First_Name.
std::string property_name_for(std::string_view heading);

}  // namespace tablecast::cli
