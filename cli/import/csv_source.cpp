#include "import/csv_source.hpp"

#include "formats/csv.hpp"
#include "formats/refusal.hpp"
#include "formats/row.hpp"
#include "formats/terminal_text.hpp"
#include "import/headings.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

namespace tablecast::cli {
namespace {

/// Room for the largest entity, and the types of every column that an export can have.
constexpr std::size_t record_bytes_max = std::size_t{8} << 20;
constexpr std::size_t headings_max = 25'000;

/// Empty unless it heads a column of types.
std::string_view typed_heading_in(std::string_view heading) {
  for (const std::string_view suffix : {csv_type_suffix, std::string_view("@odata.type")}) {
    if (boost::iends_with(heading, suffix))
      return trimmed(heading.substr(0, heading.size() - suffix.size()));
  }
  return {};
}

}  // namespace

csv_source::csv_source(text_file& input, const import_rules& rules, note_handler note)
    : input_(input),
      note_(std::move(note)),
      layout_(find_csv_layout(input.look_ahead(), input.line_end(), rules)) {
  std::string above;
  while (input_.line() < layout_.header_line && !input_.at_end())
    input_.take_line(above, record_bytes_max);
  if (above.find_first_not_of(std::string(" \t\r\n") + layout_.dialect.delimiter) !=
      std::string::npos) {
    note_(fmt::format(
        "the header is on line {}, and {} above it is left out; --header-line names another",
        layout_.header_line, excerpt(trimmed(above))));
  }
  std::uint64_t line = 0;
  if (read_record(header_text_, line)) read_header();
}

bool csv_source::read_record(std::string& text, std::uint64_t& line) {
  while (!input_.at_end()) {
    text.clear();
    line = input_.line();
    for (bool is_whole = false; !is_whole;) {
      const std::size_t had = text.size();
      input_.take_line(text, record_bytes_max);
      if (text.size() == had || text.size() > record_bytes_max) {
        throw std::runtime_error(fmt::format(
            "the row on line {} of {} {}; it may lack a closing quote", line, input_.name(),
            text.size() == had ? "does not end"
                               : fmt::format("is over {} MiB", record_bytes_max >> 20)));
      }
      is_whole = parser_.add_line(std::string_view(text).substr(had));
    }
    if (!std::ranges::all_of(parser_.cells(), is_blank)) return true;
  }
  return false;
}

void csv_source::read_header() {
  header_ = parser_.cells();
  if (header_.size() > headings_max)
    throw std::runtime_error(fmt::format("{} has over {} columns", input_.name(), headings_max));
  if (!is_utf8(header_text_))
    throw std::runtime_error("the header of " + input_.name() +
                             " is not UTF-8; give its --encoding, such as windows-1252");

  std::map<std::string, std::size_t, std::less<>> by_heading;
  std::map<std::u32string, std::size_t> by_essence;
  for (std::size_t i = 0; i < header_.size(); ++i) {
    std::string heading(trimmed(header_[i]));
    if (!typed_heading_in(heading).empty()) continue;
    if (heading.empty()) heading = fmt::format("column_{}", i + 1);
    while (by_heading.contains(heading)) heading += fmt::format(" {}", i + 1);
    by_heading[heading] = columns_.size();
    by_essence.emplace(essence_of(heading), columns_.size());
    columns_.push_back({std::move(heading), i});
  }
  is_exported_ = columns_.size() < header_.size() ||
                 (by_heading.contains(timestamp_name) && by_heading.contains(partition_key_name));

  for (std::size_t i = 0; i < header_.size(); ++i) {
    const std::string_view typed = typed_heading_in(trimmed(header_[i]));
    if (typed.empty()) continue;
    const auto exact = by_heading.find(typed);
    const auto alike = by_essence.find(essence_of(typed));
    if (alike == by_essence.end()) {
      note_(fmt::format("{} is left out, as there is no column {}", excerpt(header_[i]),
                        excerpt(typed)));
    } else {
      columns_[exact != by_heading.end() ? exact->second : alike->second].type_place = i;
    }
  }
}

bool csv_source::next(source_row& row) {
  while (true) {
    if (!read_record(row.text, row.where.line)) return false;
    if (parser_.cells() != header_) break;
    note_("a line that repeats the header is left out");
  }
  row.where.number = ++rows_;
  row.problem = check_shape(row);
  if (!row.problem) row.problem = take_cells(row);
  if (row.problem) row.cells.clear();
  return true;
}

error csv_source::check_shape(const source_row& row) {
  // A stray quote would otherwise vanish, or join rows up to the next quote, without a word. One
  // inside a cell, as in 5" disk, is only text.
  const auto more_lines = std::count(row.text.begin(), row.text.end() - 1, input_.line_end());
  if (more_lines > 0 || row.text.starts_with('"') ||
      row.text.find(std::string{layout_.dialect.delimiter, '"'}) != std::string::npos) {
    csv_record_parser strict(layout_.dialect, /*is_strict=*/true);
    strict.add_line(row.text);
    if (strict.has_failed()) {
      return refusal(
          more_lines == 0
              ? R"(it has a stray quote; quote the whole cell, and write each " in it as "")"
              : fmt::format("a stray quote joins it to the lines up to {}",
                            row.where.line + more_lines));
    }
  }
  std::vector<std::string>& found = parser_.cells();
  while (found.size() > header_.size() && is_blank(found.back())) found.pop_back();
  if (found.size() <= header_.size()) return {};
  return refusal(
      fmt::format("it has {} cells, but the header has {}; a cell that holds {} needs quotes",
                  found.size(), header_.size(), excerpt({&layout_.dialect.delimiter, 1})));
}

error csv_source::take_cells(source_row& row) {
  std::vector<std::string>& found = parser_.cells();
  found.resize(header_.size());
  row.cells.resize(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    column& source = columns_[i];
    cell& made = row.cells[i];
    made.heading = source.heading;
    made.is = cell::kind::text;
    made.text = std::move(found[source.place]);
    if (is_exported_) unguard_formula(made.text);

    made.declared.reset();
    if (const std::string_view name = source.type_place ? trimmed(found[*source.type_place]) : "";
        !name.empty()) {
      const auto type = parse_type(name);
      if (!type)
        return refusal(
            fmt::format("the type of {}, {}", excerpt(source.heading), type.error().message()));
      made.declared = *type;
      if (!source.first_type) source.first_type = *type;
    }
    made.hint = source.first_type;
  }
  return {};
}

}  // namespace tablecast::cli
