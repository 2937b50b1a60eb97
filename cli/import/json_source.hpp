#pragma once

#include "formats/row.hpp"
#include "import/row_position.hpp"
#include "import/text_file.hpp"

#include <tablecast/result.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast::cli {

struct source_row {
  row_position where;
  result<row> fields;
};

/// The rows of a JSON file, one at a time. It finds where a row ends before it parses the row, so
/// a malformed or oversized one costs neither memory nor the rows after it.
class json_source {
 public:
  /// Throws if the file cannot be read, or does not start as JSON rows do.
  explicit json_source(const std::string& path);

  /// Empty once there are no more.
  std::optional<source_row> next();

  /// After the last row: an error if the file did not end where and as it should.
  result<void> ending() const { return ending_; }

 private:
  enum class layout : std::uint8_t {
    array,
    lines,
    indented,  ///< Objects of several lines, one after another, as jq prints them.
  };

  void skip_space();
  bool find_next_row();
  bool find_next_element();
  bool ends_row(char next, bool is_outside_brackets) const;
  void take_row_text();
  void end_badly(std::string_view problem);

  text_file input_;
  layout layout_ = layout::lines;
  row_position position_;
  std::string row_text_;
  error ending_;
};

}  // namespace tablecast::cli
