#pragma once

#include "formats/cell.hpp"
#include "import/import_rules.hpp"
#include "import/row_position.hpp"
#include "import/text_file.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace tablecast::cli {

/// Hears of each thing that the user may not expect, such as a line that is left out.
using note_handler = std::function<void(const std::string&)>;

struct source_row {
  row_position where;
  std::string text;  ///< As the file has it.
  error problem;     ///< Why it has no cells.
  std::vector<cell> cells;
};

/// One pass over a file's rows. Its calls throw if the file as a whole cannot be read.
class row_source {
 public:
  virtual ~row_source() = default;

  /// False once there are no more.
  virtual bool next(source_row& row) = 0;

  /// After the last row: an error if the file did not end where and as it should.
  virtual result<void> ending() const { return {}; }

  /// What must come before rows' texts for them to be read again.
  virtual std::string header_text() const { return {}; }

  /// A row's text in the form that follows `header_text`, with or without the end of its line.
  virtual std::string text_to_read_again(std::string text) const { return text; }

  /// Whether it comes from where 1.234 may well be a thousand and more.
  virtual bool uses_semicolons() const { return false; }
};

/// Starts at the beginning of the file, which must outlive the source.
std::unique_ptr<row_source> open_source(text_file& input, const import_rules& rules,
                                        note_handler note);

}  // namespace tablecast::cli
