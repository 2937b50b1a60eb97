#pragma once

#include <tablecast/value.hpp>

#include <string>
#include <vector>

namespace tablecast::cli {

/// One record and its line feed. A null is an empty cell, and an empty string a pair of quotes.
/// Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string to_csv_line(const std::vector<value>& cells);

}  // namespace tablecast::cli
