#include "formats/listing.hpp"

#include <tablecast/odata.hpp>
#include "console.hpp"
#include "formats/csv.hpp"
#include "formats/json.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tablecast::cli {
namespace {

constexpr std::size_t held_bytes_max = std::size_t{4} << 20;
constexpr std::size_t abbreviated_width = 40;

/// A wider value pushes the rest of its own line aside, rather than every line.
constexpr std::size_t padded_width_max = 100;
constexpr std::size_t column_gap = 2;

}  // namespace

listing::listing(listing_format format, std::vector<column> columns)
    : format_(format), columns_(std::move(columns)), widths_(columns_.size()) {
  for (std::size_t i = 0; i < columns_.size(); ++i) column_index_.emplace(columns_[i].name, i);
}

void listing::add(const row& fields) {
  ensure_header();
  switch (format_) {
    case listing_format::table: add_table_line(arrange(fields)); break;
    case listing_format::jsonl: print(to_json_line(fields)); break;
    case listing_format::csv: print(to_csv_line(arrange(fields))); break;
  }
}

void listing::finish() {
  ensure_header();
  print_held_lines();
}

std::vector<value> listing::arrange(const row& fields) const {
  std::vector<value> cells(columns_.size());
  for (const field& each : fields) {
    const auto index = column_index_.find(each.name);
    if (index == column_index_.end()) {
      throw std::runtime_error("the column '" + each.name +
                               "' appeared after the header was written");
    }
    cells[index->second] = each.value;
  }
  return cells;
}

void listing::ensure_header() {
  if (std::exchange(has_header_, true) || format_ == listing_format::jsonl) return;
  if (format_ == listing_format::csv) {
    std::vector<value> names;
    names.reserve(columns_.size());
    for (const column& each : columns_) names.emplace_back(each.name);
    print(to_csv_line(names));
  } else {
    table_line& header = held_lines_.emplace_back();
    for (const column& each : columns_) header.push_back(for_terminal(each.name));
  }
}

void listing::add_table_line(const std::vector<value>& cells) {
  table_line& line = held_lines_.emplace_back();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string text = odata::to_text(cells[i]);
    line.push_back(columns_[i].may_abbreviate ? for_terminal(text, abbreviated_width)
                                              : for_terminal(text));
    held_bytes_ += sizeof(terminal_text) + line.back().text.size();
  }
  if (held_bytes_ >= held_bytes_max) print_held_lines();
}

void listing::print_held_lines() {
  for (const table_line& line : held_lines_) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      widths_[i] = std::max(widths_[i], std::min(line[i].width, padded_width_max));
    }
  }
  for (const table_line& line : held_lines_) {
    std::string text;
    std::size_t padding = 0;  // Written only before more text, so that no line ends in it.
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (!line[i].text.empty()) text.append(std::exchange(padding, 0), ' ').append(line[i].text);
      padding += widths_[i] - std::min(widths_[i], line[i].width) + column_gap;
    }
    print(text + '\n');
  }
  held_lines_.clear();
  held_bytes_ = 0;
}

}  // namespace tablecast::cli
