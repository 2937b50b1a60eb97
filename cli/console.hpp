#pragma once

#include <stdexcept>
#include <string_view>

namespace tablecast::cli {

/// The reader of standard output has left, as `head` does. That needs no message.
class output_closed : public std::runtime_error {
 public:
  output_closed() : std::runtime_error("standard output was closed") {}
};

/// Call before any file is opened.
void prepare_console();

/// Writes results to standard output. Both throw if it cannot be written.
void print(std::string_view text);
void flush_output();

/// Writes one line to standard error, with control characters made visible.
void report(std::string_view message);

}  // namespace tablecast::cli
