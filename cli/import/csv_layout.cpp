#include "import/csv_layout.hpp"

#include "formats/terminal_text.hpp"
#include "import/headings.hpp"
#include "import/spellings.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <utility>

namespace tablecast::cli {
namespace {

struct sampled_record {
  std::uint64_t line = 0;
  std::vector<std::string> cells;
  bool follows_blank = false;

  std::size_t filled() const { return cells.size() - std::ranges::count_if(cells, is_blank); }

  /// How many cells have a blank after the delimiter that starts them.
  std::size_t padded() const {
    return std::count_if(cells.begin() + 1, cells.end(),
                         [](const std::string& each) { return each.starts_with(' '); });
  }
};

using sample = std::vector<sampled_record>;

/// The first records that are not blank.
sample take_sample(std::string_view text, const csv_dialect& dialect, std::uint64_t first_line) {
  constexpr std::size_t records_max = 100;
  sample records;
  csv_record_parser parser(dialect);
  bool follows_blank = false;
  for (std::uint64_t line = 1, start = first_line; !text.empty() && records.size() < records_max;
       ++line) {
    const std::string_view next =
        text.substr(0, std::min(text.find(dialect.line_end), text.size() - 1) + 1);
    text.remove_prefix(next.size());
    if (line < first_line || !parser.add_line(next)) continue;
    records.push_back({std::exchange(start, line + 1), std::move(parser.cells()), follows_blank});
    follows_blank = records.back().filled() == 0;
    if (follows_blank) records.pop_back();
  }
  return records;
}

/// The commonest count of cells above one, and how many records have it.
std::pair<std::size_t, std::size_t> usual_width(const sample& records) {
  std::map<std::size_t, std::size_t, std::greater<>> counts;
  for (const sampled_record& each : records) ++counts[each.cells.size()];
  counts[1] = 0;
  const auto commonest =
      std::ranges::max_element(counts, {}, [](auto& each) { return each.second; });
  return *commonest;
}

sample::const_iterator record_with_keys(const sample& records, const key_rules& keys) {
  if (keys.partition && keys.row_number) return records.end();
  return std::ranges::find_if(records, [&](const sampled_record& each) {
    const auto has = [&](const std::string& wanted) {
      return std::ranges::any_of(each.cells, [&](auto& cell) { return are_alike(cell, wanted); });
    };
    return (keys.partition || has(keys.partition_column)) &&
           (keys.row_number || has(keys.row_column));
  });
}

/// A title has fewer cells than the table, or fills fewer than most of its rows do.
sample::const_iterator first_full_record(const sample& records) {
  const auto from = records.begin();
  const auto [width, records_of_width] = usual_width(records);
  if (2 * (records_of_width + 1) <= records.size()) return from;
  std::vector<std::size_t> filled;
  std::size_t used = 0;  // Rows may end in a delimiter that the header lacks.
  for (const sampled_record& each : records) {
    if (each.cells.size() != width) continue;
    filled.push_back(each.filled());
    used = std::max(used, width - (is_blank(each.cells.back()) ? 1 : 0));
  }
  if (filled.empty()) return from;
  std::ranges::sort(filled);
  const std::size_t least = std::max<std::size_t>(filled[filled.size() / 2], 2);
  const auto found = std::find_if(from, records.end(), [&](const sampled_record& each) {
    // A column of row numbers often has no heading.
    const std::size_t unnamed =
        is_blank(each.cells[0]) && each.filled() + 1 == each.cells.size() ? 1 : 0;
    return each.cells.size() >= used && each.filled() + unnamed >= least;
  });
  // Were a record before it as wide and nearly as full, that would be a header with gaps.
  const auto with_gaps = std::find_if(from, found, [&](const sampled_record& each) {
    return each.cells.size() >= width && each.filled() > 2 && 2 * each.filled() > width;
  });
  return with_gaps == records.end() ? from : with_gaps;
}

bool is_number_cell(std::string_view text) {
  return read_number(trimmed(text), decimal_mark::point) ||
         read_number(trimmed(text), decimal_mark::comma);
}

/// Whether it is a number, a date, a Guid or a Boolean, as a heading seldom is.
bool is_typed_cell(std::string_view text) {
  text = trimmed(text);
  return is_number_cell(text) || read_date(text).is_date() || guid::parse(text) ||
         boost::iequals(text, "true") || boost::iequals(text, "false");
}

/// The headings of the columns in which most cells are typed.
std::vector<std::string> headings_of_typed_columns(const sample& records,
                                                   sample::const_iterator header) {
  std::vector<std::string> headings;
  for (std::size_t i = 0; i < header->cells.size(); ++i) {
    int majority = 0;
    for (auto row = header + 1; row != records.end(); ++row) {
      if (i < row->cells.size() && !is_blank(row->cells[i]))
        majority += is_typed_cell(row->cells[i]) ? 1 : -1;
    }
    if (majority > 0 && !is_blank(header->cells[i])) headings.push_back(header->cells[i]);
  }
  return headings;
}

/// Whether the records above the header can be left out without the loss of a row.
bool has_only_title_above(const sample& records, sample::const_iterator header, bool names_keys) {
  // Short lines such as "Account:,123" are no table if the columns of the keys come after them.
  const std::size_t title_cells_max =
      names_keys ? std::max<std::size_t>(header->filled() / 2, 1) : 1;
  const auto like_rows = std::count_if(records.begin(), header, [&](const sampled_record& each) {
    return each.filled() > title_cells_max;
  });
  const bool is_evident =
      names_keys || !std::ranges::all_of(headings_of_typed_columns(records, header), is_typed_cell);
  if (like_rows > 0) return like_rows == 1 && is_evident && header->follows_blank;
  // A spreadsheet pads a title to the width of the table.
  return is_evident || header->follows_blank || header[-1].cells.size() >= header->cells.size();
}

void refuse_row_as_header(const sample& records, sample::const_iterator header) {
  const auto headings =
      header + 1 == records.end() ? header->cells : headings_of_typed_columns(records, header);
  const auto typed = std::ranges::find_if(headings, is_typed_cell);
  if (typed == headings.end()) return;
  throw std::runtime_error(fmt::format(
      "line {0} may be a row, since {1} looks like a value of its column; name the columns with "
      "--columns A,B if the file has no header, or give --header-line {0}",
      header->line, excerpt(*typed)));
}

sample::const_iterator find_header(const sample& records, const key_rules& keys) {
  // A title can be the name of a key, but is not as wide as the table.
  const auto keyed = record_with_keys(records, keys);
  const bool names_keys =
      keyed != records.end() && (keyed->filled() > 1 || keyed + 1 == records.end());
  const auto header = names_keys ? keyed : first_full_record(records);
  if (header != records.begin() &&
      (!has_only_title_above(records, header, names_keys) ||
       (!names_keys && std::ranges::any_of(header->cells, is_number_cell)))) {
    throw std::runtime_error(
        fmt::format("line {} may be the header or a row; give --header-line, and --delimiter if "
                    "there is only one column",
                    header->line));
  }
  if (header != keyed) refuse_row_as_header(records, header);
  return header;
}

char find_delimiter(std::string_view start, csv_dialect dialect, const import_rules& rules) {
  if (rules.delimiter) return *rules.delimiter;
  char chosen = rules.format == file_format::tsv ? '\t' : ',';
  dialect.is_padded = true;
  std::tuple<bool, std::size_t, std::size_t> best{};
  // In order of preference: a decimal comma is more likely than a decimal semicolon.
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    dialect.delimiter = delimiter;
    const sample records = take_sample(start, dialect, rules.header_line.value_or(1));
    const auto [width, records_of_width] = usual_width(records);
    const auto keyed = record_with_keys(records, rules.keys);
    const bool splits_names =
        rules.columns.empty()
            ? keyed != records.end() && keyed->cells.size() > 1
            : width == rules.columns.size() && 2 * records_of_width > records.size();
    if (splits_names && std::get<bool>(best) && !rules.columns.empty()) {
      throw std::runtime_error(fmt::format("both {} and {} make {} columns; give --delimiter",
                                           excerpt({&chosen, 1}), excerpt({&delimiter, 1}), width));
    }
    const std::tuple score(splits_names, records_of_width, width);
    const bool is_against_extension =
        rules.format == file_format::tsv && delimiter != '\t' && !splits_names;
    if (records_of_width == 0 || is_against_extension || score <= best) continue;
    best = score;
    chosen = delimiter;
  }
  return chosen;
}

}  // namespace

csv_layout find_csv_layout(std::string_view start, char line_end, const import_rules& rules) {
  csv_layout layout{{.line_end = line_end, .has_quoting = rules.quoting != quoting_style::none},
                    rules.header_line.value_or(1)};
  layout.dialect.delimiter = find_delimiter(start, layout.dialect, rules);

  const sample records = take_sample(start, layout.dialect, layout.header_line);
  if (records.empty()) return layout;
  const bool is_given = rules.header_line || !rules.columns.empty();
  const auto header = is_given ? records.begin() : find_header(records, rules.keys);
  layout.header_line = header->line;
  // In a row, a cell that is quoted or empty often lacks the blank.
  layout.dialect.is_padded = header->cells.size() > 1 &&
                             header->padded() == header->cells.size() - 1 &&
                             (header + 1 == records.end() || header[1].padded() > 0);
  return layout;
}

}  // namespace tablecast::cli
