#include "import/headings.hpp"

#include <tablecast/entity.hpp>

#include <utf8proc.h>

#include <algorithm>
#include <utility>

namespace tablecast::cli {
namespace {

/// Removes the first character from `text`, and returns it with its bytes. A stray byte gives -1.
std::pair<std::int32_t, std::string> take_character(std::string_view& text) {
  std::int32_t code_point = -1;
  const auto length = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                       std::ssize(text), &code_point);
  std::string bytes(text.substr(0, std::max<std::ptrdiff_t>(length, 1)));
  text.remove_prefix(bytes.size());
  return {code_point, std::move(bytes)};
}

}  // namespace

std::u32string essence_of(std::string_view text) {
  std::u32string kept;
  while (!text.empty()) {
    const std::int32_t next = take_character(text).first;
    if (next < 0 || next > 0x7f || std::isalnum(next) != 0)
      kept += static_cast<char32_t>(utf8proc_tolower(next));
  }
  return kept;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool are_alike(std::string_view a, std::string_view b) {
  const std::u32string essence = essence_of(a);
  return essence.empty() ? trimmed(a) == trimmed(b) : essence == essence_of(b);
}

bool is_legal_property_name(const std::string& name) {
  return !size_of({"", "", {{name, 0}}}).error();
}

std::string property_name_for(std::string_view heading) {
  constexpr std::size_t bytes_max = 240;  // Leaves room for a number that makes it unique.
  std::string name;
  bool has_gap = false;
  while (!heading.empty() && name.size() < bytes_max) {
    const std::string next = take_character(heading).second;
    if (!is_legal_property_name("_" + next)) {
      has_gap = !name.empty();
      continue;
    }
    if (std::exchange(has_gap, false) || (name.empty() && !is_legal_property_name(next)))
      name += '_';
    name += next;
  }
  if (name.empty()) return "column";
  return is_legal_property_name(name) ? name : name + '_';
}

}  // namespace tablecast::cli
