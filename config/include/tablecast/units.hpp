// Durations and sizes as text, in the form that the options file and the command line share.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast {

/// Reads text such as "250ms", "1.5h" or "7d". Empty if it is malformed, negative or too large.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

/// Reads text such as "1.5 GiB" or "500MB" as bytes. Empty in the same cases.
std::optional<std::int64_t> parse_size(std::string_view text);

/// Writes the duration in the largest unit that loses nothing.
std::string format_duration(std::chrono::milliseconds length);

}  // namespace tablecast
