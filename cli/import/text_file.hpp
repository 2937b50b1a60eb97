#pragma once

#include "files.hpp"

#include <iconv.h>

#include <cstdint>
#include <string>

namespace tablecast::cli {

/// A file's text as UTF-8, without a byte-order mark, which can be read more than once. A file
/// that is read as UTF-8 is passed on unchecked: see `require_utf8`. Failures are thrown.
class text_file {
 public:
  /// "-" is standard input. What cannot be read twice is first copied to a temporary file.
  /// `encoding` is a name that iconv knows; if empty, UTF-8, or UTF-16 after that one's mark.
  text_file(const std::string& path, std::string encoding);

  /// For messages.
  const std::string& name() const { return name_; }

  void rewind();
  double share_read() const;

  /// The line of the next byte, from 1.
  std::uint64_t line() const { return line_; }

  /// A line feed, unless the first line ends in a bare carriage return.
  char line_end() const { return line_end_; }

  bool at_end() const { return next_ == block_.size(); }

  /// NUL at the end.
  char peek() const { return block_[next_]; }

  /// The next half MiB or more, if there is that much, without taking it.
  std::string_view look_ahead();

  /// Not to be called at the end.
  char take() {
    const char taken = block_[next_++];
    if (at_end()) refill();
    if (taken == line_end_) ++line_;
    return taken;
  }

  /// Takes the rest of the line with its end, and appends it until `text` has more than
  /// `bytes_max`.
  void take_line(std::string& text, std::size_t bytes_max);

  /// Throws, and names --encoding, if text that was taken from `line` on is malformed.
  void require_utf8(std::string_view text, std::uint64_t line) const;

 private:
  void refill();
  void convert(bool is_last);

  std::string name_;
  file_ptr file_;
  long start_ = 0;
  long size_ = 0;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};

  std::string raw_;
  std::string block_;
  std::size_t next_ = 0;
  std::uint64_t line_ = 1;
  char line_end_ = '\n';
};

}  // namespace tablecast::cli
