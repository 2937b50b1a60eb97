#pragma once

#include <tablecast/value.hpp>

#include <string>
#include <vector>

namespace tablecast::cli {

/// Ends the heading of the column that holds another's types, as Azure Storage Explorer writes it.
inline constexpr std::string_view csv_type_suffix = "@type";

/// One record and its line feed. A null is an empty cell, and an empty string a pair of quotes.
/// Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string to_csv_line(const std::vector<value>& cells, char delimiter = ',');

/// Takes that apostrophe away again, and returns whether there was one.
bool unguard_formula(std::string& text);

}  // namespace tablecast::cli
