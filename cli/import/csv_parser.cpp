#include "import/csv_parser.hpp"

#include <ranges>

namespace tablecast::cli {
namespace {

template <char... Members>
int is_one_of([[maybe_unused]] unsigned char tested) {
  return ((tested == Members) || ...) ? 1 : 0;
}

}  // namespace

// Where lines end in a line feed, a bare carriage return is text: Storage Explorer has left such
// unquoted. As a blank, libcsv trims it from the end of a line.
csv_record_parser::csv_record_parser(const csv_dialect& dialect, bool is_strict)
    : dialect_(dialect) {
  csv_init(&parser_, CSV_REPALL_NL | (is_strict ? CSV_STRICT : 0));
  csv_set_delim(&parser_, dialect.delimiter);
  // libcsv always has a quote character, and UTF-8 never has this byte.
  if (!dialect.has_quoting) csv_set_quote(&parser_, 0xff);
  csv_set_blk_size(&parser_, 1 << 15);
  if (dialect_.line_end == '\n') {
    csv_set_term_func(&parser_, is_one_of<'\n'>);
    csv_set_space_func(&parser_, dialect.is_padded ? is_one_of<'\r', ' '> : is_one_of<'\r'>);
  } else {
    csv_set_term_func(&parser_, is_one_of<'\r'>);
    csv_set_space_func(&parser_, dialect.is_padded ? is_one_of<' '> : is_one_of<>);
  }
}

bool csv_record_parser::add_line(std::string_view line) {
  if (has_ended_) cells_.clear();
  if (has_ended_ && split_plain_line(line)) return true;
  has_ended_ = false;
  parse(line);
  if (!line.ends_with(dialect_.line_end)) parse({&dialect_.line_end, 1});
  return has_ended_;
}

// libcsv makes two indirect calls for each byte, which was a quarter of a whole import.
bool csv_record_parser::split_plain_line(std::string_view line) {
  if (line.ends_with(dialect_.line_end)) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  const auto has = [&](char wanted) { return line.find(wanted) != std::string_view::npos; };
  if (dialect_.is_padded || has('"') || has('\r')) return false;
  for (const auto each : std::views::split(line, dialect_.delimiter))
    cells_.emplace_back(each.begin(), each.end());
  return true;
}

void csv_record_parser::parse(std::string_view text) {
  const auto on_cell = [](void* bytes, std::size_t count, void* self) {
    auto& cells = static_cast<csv_record_parser*>(self)->cells_;
    count == 0 ? cells.emplace_back() : cells.emplace_back(static_cast<const char*>(bytes), count);
  };
  const auto on_end = [](int /*terminator*/, void* self) {
    static_cast<csv_record_parser*>(self)->has_ended_ = true;
  };
  csv_parse(&parser_, text.data(), text.size(), on_cell, on_end, this);
}

}  // namespace tablecast::cli
