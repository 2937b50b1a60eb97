#pragma once

#include "import/row_source.hpp"

#include <cstdint>
#include <string>

namespace tablecast::cli {

/// The rows of a JSON file. It finds where a row ends before it parses the row, so a malformed or
/// oversized one costs neither memory nor the rows after it.
class json_source final : public row_source {
 public:
  json_source(text_file& input, note_handler note);

  bool next(source_row& row) override;
  result<void> ending() const override { return ending_; }
  std::string text_to_read_again(std::string text) const override;

 private:
  enum class layout : std::uint8_t {
    array,
    pages,  ///< Replies of Azure's REST API or its CLI, each an object with an array in it.
    lines,
    indented,  ///< Objects of several lines, one after another, as jq prints them.
  };

  void skip_space();
  bool enter_page();
  bool leave_page();
  bool find_next_row();
  void take_row_text(std::string& text);
  void end_badly(std::string_view problem);

  text_file& input_;
  const note_handler note_;
  layout layout_ = layout::lines;
  row_position position_;
  bool may_have_comma_ = false;
  error ending_;
};

}  // namespace tablecast::cli
