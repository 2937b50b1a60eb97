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
  std::uint64_t line = 0;
  if (!rules.columns.empty()) {
    set_header(rules.columns);
  } else if (read_record(header_text_, line)) {
    input_.require_utf8(header_text_, line);
    set_header(parser_.cells());
  } else if (layout_.header_line > 1) {
    throw std::runtime_error(fmt::format("{} has no header from line {} on; see --header-line",
                                         input_.name(), layout_.header_line));
  }
  if (!rules.quoting && !is_exported_ && !header_text_.starts_with('"'))
    quoting_.emplace(layout_.dialect, header_.size());
  if (above.find_first_not_of(std::string(" \t\r\n") + layout_.dialect.delimiter) !=
      std::string::npos) {
    note_(fmt::format(
        "the header is on line {}, and {} above it is left out; --header-line names another",
        layout_.header_line, excerpt(trimmed(above))));
  }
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
            "the row on line {} of {} {}; it may lack a closing quote, or need --quoting none",
            line, input_.name(),
            text.size() == had ? "does not end"
                               : fmt::format("is over {} MiB", record_bytes_max >> 20)));
      }
      is_whole = parser_.add_line(std::string_view(text).substr(had));
    }
    if (!std::ranges::all_of(parser_.cells(), is_blank)) return true;
    follows_gap_ = rows_ > 0;
  }
  return false;
}

void csv_source::set_header(std::vector<std::string> header) {
  header_ = std::move(header);
  if (header_.size() > headings_max)
    throw std::runtime_error(fmt::format("{} has over {} columns", input_.name(), headings_max));
  named_width_ = header_.rend() - std::find_if_not(header_.rbegin(), header_.rend(), is_blank);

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
      continue;
    }
    column& described = columns_[exact != by_heading.end() ? exact->second : alike->second];
    if (described.type_place) {
      throw std::runtime_error(
          fmt::format("both {} and {} may hold the types of {}; rename one of them",
                      excerpt(header_[*described.type_place]), excerpt(header_[i]),
                      excerpt(described.heading)));
    }
    described.type_place = i;
  }
}

bool csv_source::next(source_row& row) {
  while (true) {
    if (!read_record(row.text, row.where.line)) {
      check_ambiguous_quotes();
      return false;
    }
    // In a file of one column, a value may well be the same word as the heading.
    if (named_width_ == 1 || parser_.cells() != header_) break;
    note_("a line that repeats the header is left out");
  }
  row.where.number = ++rows_;
  row.problem = check_quotes(row);
  if (!row.problem) row.problem = check_width();
  if (!row.problem) row.problem = check_for_footer();
  if (!row.problem) row.problem = take_cells(row);
  if (row.problem) row.cells.clear();
  return true;
}

void csv_source::check_ambiguous_quotes() const {
  const auto line = quoting_ ? quoting_->ambiguous_line() : std::nullopt;
  if (!line) return;
  throw std::runtime_error(
      fmt::format("a quote on line {} may be text, or may join what follows it into one cell; give "
                  "--quoting none or --quoting standard",
                  *line));
}

// A stray quote would otherwise vanish, or join rows up to the next quote, without a word. One
// inside a cell, as in 5" disk, is only text.
error csv_source::check_quotes(const source_row& row) {
  const auto more_lines = std::count(row.text.begin(), row.text.end() - 1, input_.line_end());
  if (more_lines == 0 && !row.text.starts_with('"') &&
      row.text.find(std::string{layout_.dialect.delimiter, '"'}) == std::string::npos)
    return {};
  csv_record_parser strict(layout_.dialect, /*is_strict=*/true);
  strict.add_line(row.text);
  if (!strict.has_failed()) {
    if (quoting_) quoting_->add(row.text, parser_.cells(), row.where.line);
    return {};
  }
  return refusal(
      (more_lines == 0
           ? R"(it has a stray quote; quote the whole cell, and write each " in it as "")"
           : fmt::format("a stray quote joins it to the lines up to {}",
                         row.where.line + more_lines)) +
      "; --quoting none reads quotes as text");
}

error csv_source::check_width() {
  std::vector<std::string>& found = parser_.cells();
  while (found.size() > header_.size() && is_blank(found.back())) found.pop_back();
  if (found.size() <= header_.size()) return {};
  return refusal(
      fmt::format("it has {} cells, but the header has {}; a cell that holds {} needs quotes",
                  found.size(), header_.size(), excerpt({&layout_.dialect.delimiter, 1})));
}

// Some programs leave out a row's last cells if they are empty, so being short is not enough.
error csv_source::check_for_footer() {
  if (named_width_ <= 1) return {};
  const std::vector<std::string>& found = parser_.cells();
  if (found.size() == 1) {
    return refusal(
        fmt::format("{} has only one cell, like a footer; if it is a row, end it with {}",
                    excerpt(found[0]), excerpt({&layout_.dialect.delimiter, 1})));
  }
  const bool is_sparse =
      found.size() < named_width_ || std::all_of(found.begin() + 1, found.end(), is_blank);
  if (is_sparse && follows_gap_ && !has_sparse_rows_ && !is_exported_) {
    return refusal(
        "it lacks cells and stands apart from the table, like a footer; if it is a row, remove the "
        "gap above it");
  }
  has_sparse_rows_ = has_sparse_rows_ || is_sparse;
  follows_gap_ = false;
  return {};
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
    if (is_exported_ && unguard_formula(made.text))
      note_("the ' that export writes before text like =A1 is taken away");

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
