#include <tablecast/odata.hpp>
#include "formats/csv.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <string_view>

#include <algorithm>

namespace tablecast::cli {
namespace {

/// Looks past apostrophes too, so that a reader can always tell ours from the user's.
bool looks_like_formula(std::string_view text) {
  const auto start = text.find_first_not_of("' ");
  return start != std::string_view::npos && text.find_first_of("=+-@\t\r\n") == start;
}

void append_cell(std::string& line, const value& cell) {
  if (cell.is_null()) return;
  std::string text = odata::to_text(cell);
  const bool is_text =
      cell.type() == value_type::string || cell.type() == value_type::binary || text == "-Infinity";
  if (is_text && looks_like_formula(text)) text.insert(0, 1, '\'');
  // Spreadsheets also split at semicolons and tabs, where a formula could start.
  const auto is_special = [](char each) {
    return each == '"' || each == ',' || each == ';' || each == '|' ||
           static_cast<unsigned char>(each) < ' ';
  };
  if (!text.empty() && std::ranges::none_of(text, is_special)) {
    line += text;
  } else {
    line += '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
  }
}

}  // namespace

std::string to_csv_line(const std::vector<value>& cells, char delimiter) {
  std::string line;
  for (const value& cell : cells) {
    if (&cell != &cells.front()) line += delimiter;
    append_cell(line, cell);
  }
  // Readers skip a blank line, which would lose the row.
  return line.empty() ? "\"\"\n" : line + '\n';
}

bool unguard_formula(std::string& text) {
  const bool is_guarded = text.starts_with('\'') && looks_like_formula(text);
  if (is_guarded) text.erase(0, 1);
  return is_guarded;
}

}  // namespace tablecast::cli
