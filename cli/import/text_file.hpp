#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace tablecast::cli {

/// A file in UTF-8, UTF-16 or UTF-32, read as the bytes of UTF-8 without a byte-order mark.
/// Malformed text stays malformed, so that only the row which holds it is refused.
class text_file {
 public:
  /// "-" is standard input. Throws if the file cannot be opened, as any call does if it cannot be
  /// read.
  explicit text_file(const std::string& path);
  ~text_file();

  /// For messages.
  const std::string& name() const { return name_; }

  /// The line of the next byte, from 1.
  std::uint64_t line() const { return line_; }

  bool at_end() const { return next_ == block_.size(); }

  /// NUL at the end.
  char peek() const { return block_[next_]; }

  /// Not to be called at the end.
  char take() {
    const char taken = block_[next_++];
    if (at_end()) refill();
    if (taken == '\n' || (taken == '\r' && peek() != '\n')) ++line_;
    return taken;
  }

 private:
  class decoder;

  void refill();

  std::string name_;
  std::unique_ptr<decoder> decoder_;
  std::string block_;
  std::size_t next_ = 0;
  std::uint64_t line_ = 1;
};

}  // namespace tablecast::cli
