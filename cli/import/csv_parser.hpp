#pragma once

#include <csv.h>

#include <string>
#include <vector>

namespace tablecast::cli {

struct csv_dialect {
  char delimiter = ',';
  char line_end = '\n';
  /// Whether blanks around cells are for show, as in "a, b, c".
  bool is_padded = false;
  /// Whether quotes enclose cells. Otherwise they are text.
  bool has_quoting = true;
};

/// libcsv, a line at a time. A quote inside an unquoted cell is text, unless it is strict.
class csv_record_parser {
 public:
  explicit csv_record_parser(const csv_dialect& dialect, bool is_strict = false);
  ~csv_record_parser() { csv_free(&parser_); }

  csv_record_parser(const csv_record_parser&) = delete;
  csv_record_parser& operator=(const csv_record_parser&) = delete;

  /// Takes a line, with or without its end. False if a quoted cell goes on in the next.
  bool add_line(std::string_view line);

  /// Of the record that the last line ended.
  std::vector<std::string>& cells() { return cells_; }

  bool has_failed() { return csv_error(&parser_) != CSV_SUCCESS; }

 private:
  /// False, with nothing done, if it has quotes or blanks to take away.
  bool split_plain_line(std::string_view line);
  void parse(std::string_view text);

  csv_parser parser_{};
  csv_dialect dialect_;
  bool has_ended_ = true;
  std::vector<std::string> cells_;
};

}  // namespace tablecast::cli
