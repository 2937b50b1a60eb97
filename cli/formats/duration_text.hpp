#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast::cli {

inline constexpr const char* duration_forms = "a duration such as 250ms, 30s, 15m, 12h or 7d";

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

/// In the largest unit that loses nothing.
std::string duration_text(std::chrono::milliseconds length);

}  // namespace tablecast::cli
