#include "import/csv_layout.hpp"

#include "import/headings.hpp"
#include "import/spellings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tablecast::cli {
namespace {

struct sampled_record {
  std::uint64_t line = 0;
  std::vector<std::string> cells;

  std::size_t filled() const { return cells.size() - std::ranges::count_if(cells, is_blank); }

  bool is_padded() const {
    const auto starts_with_blank = [](const std::string& each) { return each.starts_with(' '); };
    return cells.size() > 1 && std::all_of(cells.begin() + 1, cells.end(), starts_with_blank);
  }
};

using sample = std::vector<sampled_record>;

/// The first records that are not blank.
sample take_sample(std::string_view text, const csv_dialect& dialect, std::uint64_t first_line) {
  constexpr std::size_t records_max = 100;
  sample records;
  csv_record_parser parser(dialect);
  for (std::uint64_t line = 1, start = first_line; !text.empty() && records.size() < records_max;
       ++line) {
    const std::string_view next =
        text.substr(0, std::min(text.find(dialect.line_end), text.size() - 1) + 1);
    text.remove_prefix(next.size());
    if (line < first_line || !parser.add_line(next)) continue;
    records.push_back({std::exchange(start, line + 1), std::move(parser.cells())});
    if (records.back().filled() == 0) records.pop_back();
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

}  // namespace

csv_layout find_csv_layout(std::string_view start, char line_end, const import_rules& rules) {
  // In order of preference: a decimal comma is more likely than a decimal semicolon.
  const std::string candidates = rules.delimiter ? std::string(1, *rules.delimiter) : "\t;,|";
  const std::uint64_t first_line = rules.header_line.value_or(1);
  csv_layout layout{{rules.format == file_format::tsv ? '\t' : ',', line_end}, first_line};
  layout.dialect.delimiter = rules.delimiter.value_or(layout.dialect.delimiter);

  std::tuple<bool, std::size_t, std::size_t> best{};
  for (const char delimiter : candidates) {
    const sample records =
        take_sample(start, {delimiter, line_end, /*is_padded=*/true}, first_line);
    const auto [width, records_of_width] = usual_width(records);
    const auto keyed = record_with_keys(records, rules.keys);
    const bool splits_keys = keyed != records.end() && keyed->cells.size() > 1;
    const std::tuple score(splits_keys, records_of_width, width);
    const bool is_against_extension =
        rules.format == file_format::tsv && delimiter != '\t' && !splits_keys;
    if (records_of_width == 0 || is_against_extension || score <= best) continue;
    best = score;
    layout.dialect.delimiter = delimiter;
  }

  const sample records = take_sample(start, layout.dialect, first_line);
  if (records.empty()) return layout;
  auto header = records.begin();
  if (!rules.header_line) {
    // A title can be the name of a key, but is not as wide as the table.
    const auto keyed = record_with_keys(records, rules.keys);
    const bool is_header =
        keyed != records.end() && (keyed->filled() > 1 || keyed + 1 == records.end());
    header = is_header ? keyed : first_full_record(records);
    const auto is_number = [](const std::string& each) {
      return read_number(trimmed(each), decimal_mark::point).has_value();
    };
    if (!is_header && header != records.begin() && std::ranges::any_of(header->cells, is_number)) {
      throw std::runtime_error(
          fmt::format("line {} may be the header or a row; give --header-line, and --delimiter if "
                      "there is only one column",
                      header->line));
    }
  }
  layout.header_line = header->line;
  layout.dialect.is_padded =
      header->is_padded() && (header + 1 == records.end() || header[1].is_padded());
  return layout;
}

}  // namespace tablecast::cli
