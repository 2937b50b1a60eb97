#include "import/json_source.hpp"

#include "formats/json.hpp"
#include "formats/terminal_text.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace tablecast::cli {
namespace {

bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_space(char c) { return c == ' ' || c == '\t' || is_line_end(c); }

/// Follows JSON's strings and brackets, and checks nothing.
class bracket_tracker {
 public:
  bool is_outside() const { return depth_ == 0 && !is_in_string_; }

  void pass(char c) {
    if (is_in_string_) {
      is_in_string_ = is_escaped_ || c != '"';
      is_escaped_ = !is_escaped_ && c == '\\';
    } else if (c == '"') {
      is_in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if ((c == '}' || c == ']') && depth_ > 0) {
      --depth_;
    }
  }

 private:
  std::uint64_t depth_ = 0;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace

json_source::json_source(const std::string& path) : input_(path) {
  skip_space();
  if (input_.peek() == '[') {
    layout_ = layout::array;
    input_.take();
  } else if (!input_.at_end() && input_.peek() != '{') {
    take_row_text();
    throw std::runtime_error(
        fmt::format("{} is neither a JSON array nor JSON Lines: it starts with {}", input_.name(),
                    excerpt(row_text_)));
  }
}

std::optional<source_row> json_source::next() {
  if (!find_next_row()) return std::nullopt;
  position_ = {position_.number + 1, input_.line()};
  take_row_text();
  return source_row{position_, parse_json_row(row_text_)};
}

void json_source::skip_space() {
  while (is_space(input_.peek())) input_.take();
}

bool json_source::find_next_row() {
  skip_space();
  return layout_ == layout::array ? find_next_element() : !input_.at_end();
}

bool json_source::find_next_element() {
  if (position_.number > 0 && input_.peek() == ',') input_.take();
  skip_space();
  if (input_.at_end()) {
    end_badly("ends before the ] of its array");
    return false;
  }
  if (input_.peek() != ']') return true;
  input_.take();
  skip_space();
  if (!input_.at_end()) {
    end_badly(fmt::format("goes on after its array; from line {} it was not read", input_.line()));
  }
  return false;
}

bool json_source::ends_row(char next, bool is_outside_brackets) const {
  if (layout_ == layout::array) return is_outside_brackets && (next == ',' || next == ']');
  return is_line_end(next) && (layout_ == layout::lines || is_outside_brackets);
}

void json_source::take_row_text() {
  row_text_.clear();
  bracket_tracker brackets;
  while (!input_.at_end()) {
    if (position_.number == 1 && layout_ == layout::lines && is_line_end(input_.peek()) &&
        row_text_ == "{") {
      layout_ = layout::indented;
    }
    if (ends_row(input_.peek(), brackets.is_outside())) return;
    const char taken = input_.take();
    brackets.pass(taken);
    // One byte past the limit is enough for the parser to refuse the row.
    if (row_text_.size() <= json_row_bytes_max) row_text_ += taken;
  }
  if (layout_ != layout::lines && !brackets.is_outside()) {
    end_badly(
        fmt::format("ends inside the row that starts on line {}: it was cut short, or that "
                    "row lacks a quote or a bracket",
                    position_.line));
  }
}

void json_source::end_badly(std::string_view problem) {
  if (!ending_) ending_ = {errc::invalid_argument, fmt::format("{} {}", input_.name(), problem)};
}

}  // namespace tablecast::cli
