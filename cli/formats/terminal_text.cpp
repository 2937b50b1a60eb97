#include "formats/terminal_text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <cstdint>
#include <utility>

namespace tablecast::cli {
namespace {

/// Controls, line separators, and the marks that reorder the text after them.
bool is_obeyed(std::int32_t code_point) {
  return utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC ||
         (code_point >= 0x2028 && code_point <= 0x202e) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

std::string escape(std::int32_t code_point) {
  switch (code_point) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: break;
  }
  return code_point <= 0xff ? fmt::format("\\x{:02x}", code_point)
                            : fmt::format("\\u{:04x}", code_point);
}

/// Removes the first character from `text`, or the first byte if that is malformed.
terminal_text take_for_terminal(std::string_view& text) {
  std::int32_t code_point = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                       std::ssize(text), &code_point);
  const bool is_malformed = length <= 0;
  const std::string_view bytes = text.substr(0, is_malformed ? 1 : length);
  text.remove_prefix(bytes.size());
  if (!is_malformed && !is_obeyed(code_point)) {
    return {std::string(bytes), static_cast<std::size_t>(utf8proc_charwidth(code_point))};
  }
  std::string escaped = escape(is_malformed ? static_cast<unsigned char>(bytes[0]) : code_point);
  const std::size_t width = escaped.size();
  return {std::move(escaped), width};
}

}  // namespace

terminal_text for_terminal(std::string_view text, std::size_t width_max) {
  terminal_text shown;
  while (!text.empty()) {
    const terminal_text next = take_for_terminal(text);
    const std::size_t ellipsis_width = text.empty() ? 0 : 1;
    if (shown.width + next.width + ellipsis_width > width_max) {
      return {shown.text + "…", shown.width + 1};
    }
    shown.text += next.text;
    shown.width += next.width;
  }
  return shown;
}

std::string list_of(const std::vector<std::string>& names) {
  constexpr std::size_t names_max = 12;
  std::string listed = names.empty() ? "none" : excerpt(names[0]);
  for (std::size_t i = 1; i < names.size(); ++i) {
    if (i == names_max) return listed + " and more";
    listed += ", " + excerpt(names[i]);
  }
  return listed;
}

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text),
                            nullptr, 0, {}) >= 0;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t width_max = 60;
  return "'" + for_terminal(text, width_max).text + "'";
}

}  // namespace tablecast::cli
