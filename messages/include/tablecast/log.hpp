#pragma once

#include <tablecast/value.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

enum class log_level : std::uint8_t { info, warning, error };

std::string_view to_string(log_level level);

struct log_record {
  log_level level = log_level::info;
  std::string event;    ///< A word to filter by, such as "split" or "problem".
  std::string message;  ///< For people.
  std::vector<std::pair<std::string, std::string>> fields{};
  datetime time{};
};

/// One line, without its end: time, level, event, message, and then the fields.
std::string to_json(const log_record& record);

/// Is given the records in order, one at a time, on the store's worker threads. It must not
/// close the store. If it falls thousands of records behind, further ones are dropped.
using log_sink = std::function<void(const log_record&)>;

/// Writes those of at least this level to standard error, as JSON Lines.
log_sink log_to_standard_error(log_level least = log_level::warning);

}  // namespace tablecast
