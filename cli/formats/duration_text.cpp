#include "formats/duration_text.hpp"

#include <array>
#include <charconv>
#include <cstdint>

namespace tablecast::cli {
namespace {

using namespace std::chrono_literals;

struct unit {
  std::string_view name;
  std::chrono::milliseconds length;
};

constexpr std::array<unit, 5> units{{{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

}  // namespace

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  std::int64_t count = 0;
  const char* first = text.data();
  const char* last = first + text.size();
  const auto [end, failure] = std::from_chars(first, last, count);
  if (failure != std::errc() || count < 0) return std::nullopt;
  for (const auto& [name, length] : units) {
    const bool fits = count <= std::chrono::milliseconds::max() / length;
    if (fits && name == std::string_view(end, last)) return count * length;
  }
  return std::nullopt;
}

std::string duration_text(std::chrono::milliseconds length) {
  for (const unit& each : units) {
    if (length % each.length == 0ms) return std::to_string(length / each.length).append(each.name);
  }
  return {};
}

}  // namespace tablecast::cli
