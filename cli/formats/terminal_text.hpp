#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::cli {

struct terminal_text {
  std::string text;

  /// In a terminal's cells.
  std::size_t width = 0;
};

/// Writes whatever a terminal would obey rather than show as an escape, such as \n, \x1b or
/// \u202e. Text wider than `width_max` is cut, and ends in an ellipsis.
terminal_text for_terminal(std::string_view text,
                           std::size_t width_max = std::numeric_limits<std::size_t>::max());

/// The start of users' text, in quotes, for a message.
std::string excerpt(std::string_view text);

/// Excerpts of the first few.
std::string list_of(const std::vector<std::string>& names);

bool is_utf8(std::string_view text);

}  // namespace tablecast::cli
