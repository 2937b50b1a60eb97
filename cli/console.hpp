#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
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

/// "1 row" or "2 rows".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many = {});

/// A line of standard error that is rewritten in place, and erased by a report or at the end.
class progress_line {
 public:
  progress_line() = default;
  ~progress_line();

  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;

  /// Only a terminal should be shown one.
  static bool is_visible();

  /// Whether it is visible, and has not been shown for a moment.
  bool is_due() const { return is_visible_ && std::chrono::steady_clock::now() >= due_; }

  void show(std::string_view message);
  void show_bar(double share_done, std::string_view message);

 private:
  bool is_visible_ = is_visible();
  std::chrono::steady_clock::time_point due_;
};

}  // namespace tablecast::cli
