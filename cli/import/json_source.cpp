#include "import/json_source.hpp"

#include "formats/json.hpp"
#include "formats/terminal_text.hpp"
#include "import/headings.hpp"

#include <tablecast/odata.hpp>

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

namespace tablecast::cli {
namespace {

bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_space(char c) { return c == ' ' || c == '\t' || is_line_end(c); }

/// Follows JSON's strings and brackets, and checks nothing.
class bracket_tracker {
 public:
  explicit bracket_tracker(std::uint64_t depth = 0) : depth_(depth) {}

  bool is_outside() const { return depth_ == 0 && !is_in_string_; }
  bool is_in_string() const { return is_in_string_; }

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
  std::uint64_t depth_;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

/// If the text starts with a page of Azure's, the length of all before the page's first row.
std::optional<std::size_t> page_opening_in(std::string_view text) {
  std::size_t end = 0;
  for (bracket_tracker head; end < text.size() && (text[end] != '[' || head.is_in_string());)
    head.pass(text[end++]);
  const auto opening = parse_json_cells(std::string(text.substr(0, end)) + "0}");
  if (end == text.size() || !opening || opening->empty()) return std::nullopt;
  const bool has_metadata = text.substr(0, end).find("odata.") != std::string_view::npos;
  const std::string& name = opening->back().heading;
  const bool follows_only_marker =
      opening->size() == 1 || (opening->size() == 2 && opening->front().heading == "nextMarker");
  if ((name != "value" && name != "items") || !follows_only_marker) return std::nullopt;

  // A row may have such an array too, but not one of entities.
  const std::string_view rows = trimmed(text.substr(end + 1));
  std::size_t length = 0;
  for (bracket_tracker first; length < rows.size() && (length == 0 || !first.is_outside());)
    first.pass(rows[length++]);
  const bool has_entity = rows.substr(0, length).find("\"PartitionKey\"") != std::string_view::npos;
  const std::string_view after = rows.starts_with(']') ? trimmed(rows.substr(1, 64)) : "";
  const bool is_empty =
      after.starts_with('}') || after.find("nextMarker") != std::string_view::npos;
  return has_metadata || has_entity || is_empty ? std::optional(end + 1) : std::nullopt;
}

/// The Azure CLI wraps an Int64 in an object. Any other object is the user's, and stays whole.
void unwrap_azure_cli_value(cell& wrapped) {
  if (wrapped.is != cell::kind::nested) return;
  const auto members = parse_json_cells(wrapped.text);
  if (!members) return;
  const cell* held = nullptr;
  result<value_type> type = value_type::int64;
  for (const cell& each : *members) {
    if (each.heading == "value") {
      held = &each;
    } else if (each.heading == "type" || each.heading == "edm_type") {
      type = parse_type(each.text);
    } else if (each.heading != "encrypt") {
      return;
    }
  }
  if (!held || !type || !odata::from_text(*type, held->text)) return;
  wrapped.declared = *type;
  wrapped.text = held->text;
}

/// The Azure CLI also adds the ETag as a member.
void unwrap_azure_cli_row(std::vector<cell>& cells) {
  std::erase_if(cells, [](const cell& each) {
    return each.heading == "etag" && each.text.starts_with("W/\"");
  });
  std::ranges::for_each(cells, unwrap_azure_cli_value);
}

/// The names of what follows a page's rows, apart from Azure's own members.
std::vector<std::string> unknown_members_in(const std::string& page_end) {
  std::vector<std::string> names;
  const auto members = parse_json_cells(R"({"odata.rows": 0)" + page_end);
  if (!members) return names;
  for (const cell& each : *members) {
    if (each.heading != "nextMarker") names.push_back(each.heading);
  }
  return names;
}

/// An entity that a store has written has its types already, which a column's others must not
/// change.
void keep_types_of_entity(std::vector<cell>& cells, bool is_in_page) {
  const auto find = [&](const char* name) {
    return std::ranges::find(cells, name, &cell::heading);
  };
  const auto stamp = find(timestamp_name);
  const bool is_entity = stamp != cells.end() && find(partition_key_name) != cells.end() &&
                         find(row_key_name) != cells.end();
  if (!is_entity && !is_in_page) return;
  if (is_in_page || stamp->text.ends_with("+00:00")) unwrap_azure_cli_row(cells);
  for (cell& each : cells) each.declared = each.own_type();
}

}  // namespace

json_source::json_source(text_file& input, note_handler note)
    : input_(input), note_(std::move(note)) {
  skip_space();
  const std::string_view start = input_.look_ahead();
  const std::string_view first_line = start.substr(0, start.find(input_.line_end()));
  if (start.starts_with('[')) {
    layout_ = layout::array;
    input_.take();
  } else if (!start.empty() && !start.starts_with('{')) {
    throw std::runtime_error(fmt::format(
        "{} is neither a JSON array nor JSON Lines: it starts with {}; give its --format",
        input_.name(), excerpt(trimmed(first_line))));
  } else if (enter_page()) {
    layout_ = layout::pages;
  } else if (trimmed(first_line) == "{") {
    layout_ = layout::indented;
  }
}

bool json_source::next(source_row& row) {
  if (!find_next_row()) return false;
  row.where = position_ = {position_.number + 1, input_.line()};
  may_have_comma_ = true;
  take_row_text(row.text);
  auto parsed = parse_json_cells(row.text);
  row.problem = parsed.error();
  row.cells = parsed ? std::move(*parsed) : std::vector<cell>();
  keep_types_of_entity(row.cells, layout_ == layout::pages);
  return true;
}

std::string json_source::text_to_read_again(std::string text) const {
  std::erase_if(text, is_line_end);
  return text;
}

void json_source::skip_space() {
  while (is_space(input_.peek())) input_.take();
}

bool json_source::enter_page() {
  const auto opening = page_opening_in(input_.look_ahead());
  for (std::size_t i = 0; i < opening.value_or(0); ++i) input_.take();
  may_have_comma_ = false;
  return opening.has_value();
}

/// Returns whether another page follows.
bool json_source::leave_page() {
  std::string rest;
  bracket_tracker brackets(1);
  while (!input_.at_end() && !brackets.is_outside() && rest.size() < json_row_bytes_max) {
    rest += input_.take();
    brackets.pass(rest.back());
  }
  if (const auto unknown = unknown_members_in(rest); !unknown.empty())
    note_(fmt::format("only a page's rows are read, and not its {}", list_of(unknown)));
  skip_space();
  if (!input_.at_end()) return enter_page();
  if (boost::icontains(rest, "nextpartitionkey") || boost::icontains(rest, "nextLink"))
    note_("the file's last page says that the table had more entities than were saved");
  return false;
}

bool json_source::find_next_row() {
  skip_space();
  if (layout_ == layout::lines || layout_ == layout::indented) return !input_.at_end();
  do {
    if (may_have_comma_ && input_.peek() == ',') input_.take();
    skip_space();
    if (input_.at_end()) {
      end_badly("ends before the ] of its array");
      return false;
    }
    if (input_.peek() != ']') return true;
    input_.take();
  } while (layout_ == layout::pages && leave_page());
  skip_space();
  if (!input_.at_end())
    end_badly(fmt::format("goes on after its array; from line {} it was not read", input_.line()));
  return false;
}

// One byte past the limit is enough for the parser to refuse the row.
void json_source::take_row_text(std::string& text) {
  text.clear();
  if (layout_ == layout::lines) {
    input_.take_line(text, json_row_bytes_max + 2);
    while (!text.empty() && is_line_end(text.back())) text.pop_back();
    return;
  }
  bracket_tracker brackets;
  while (!input_.at_end()) {
    const char next = input_.peek();
    const bool is_separator =
        layout_ == layout::indented ? is_line_end(next) : next == ',' || next == ']';
    if (is_separator && brackets.is_outside()) return;
    brackets.pass(input_.take());
    if (text.size() <= json_row_bytes_max) text += next;
  }
  if (!brackets.is_outside()) {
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
