#include "import/quoting_profile.hpp"

#include "import/headings.hpp"

#include <algorithm>
#include <ranges>

namespace tablecast::cli {

void quoting_profile::add(std::string_view text, const std::vector<std::string>& cells,
                          std::uint64_t line) {
  if (needs_quoting_) return;
  std::ptrdiff_t line_ends = 0;
  std::ptrdiff_t delimiters = 0;
  for (const std::string& each : cells) {
    line_ends += std::ranges::count(each, dialect_.line_end);
    delimiters += std::ranges::count(each, dialect_.delimiter);
  }
  if (line_ends == 0 && delimiters == 0) return;

  // Text seldom holds a tab. It often holds a comma, as an address of two lines does.
  const bool is_ambiguous = dialect_.delimiter == '\t'
                                ? delimiters > 0 && (line_ends > 0 || cells.size() < width_)
                                : delimiters > 1 && line_ends > 0 && has_only_whole_rows(text);
  needs_quoting_ = !is_ambiguous;
  if (!ambiguous_line_) ambiguous_line_ = line;
}

bool quoting_profile::has_only_whole_rows(std::string_view text) const {
  return std::ranges::all_of(std::views::split(text, dialect_.line_end), [&](const auto& each) {
    const std::string_view line(each.begin(), each.end());
    return is_blank(line) ||
           static_cast<std::size_t>(std::ranges::count(line, dialect_.delimiter)) + 1 == width_;
  });
}

}  // namespace tablecast::cli
