#include "import/row_source.hpp"

#include "import/csv_source.hpp"
#include "import/json_source.hpp"

namespace tablecast::cli {

std::unique_ptr<row_source> open_source(text_file& input, const import_rules& rules,
                                        note_handler note) {
  input.rewind();
  const std::string_view start = input.look_ahead();
  if (start.substr(0, start.find('\n')).substr(0, 8).find('\0') != std::string_view::npos ||
      start.starts_with("PK\3\4")) {
    throw std::runtime_error(
        input.name() +
        " is not UTF-8 text; unpack it, save a workbook as CSV, or give its --encoding");
  }
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  const bool has_csv_options =
      rules.delimiter || rules.quoting || rules.header_line || !rules.columns.empty();
  const bool looks_like_json = !has_csv_options && (first == std::string_view::npos ||
                                                    start[first] == '{' || start[first] == '[');
  const file_format format =
      rules.format.value_or(looks_like_json ? file_format::json : file_format::csv);
  if (format == file_format::csv || format == file_format::tsv)
    return std::make_unique<csv_source>(input, rules, std::move(note));
  if (has_csv_options)
    note(
        "--delimiter, --quoting, --header-line and --columns change nothing, since the file is "
        "JSON");
  return std::make_unique<json_source>(input, std::move(note));
}

}  // namespace tablecast::cli
