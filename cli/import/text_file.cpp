#include "import/text_file.hpp"

#include "command_line.hpp"
#include "formats/terminal_text.hpp"
#include "import/headings.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace tablecast::cli {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 20;

[[noreturn]] void throw_cannot_read(const std::string& name) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot read " + name);
}

/// False at the end.
bool append_block(std::FILE& file, std::string& bytes, const std::string& name) {
  const std::size_t had = bytes.size();
  bytes.resize(had + block_bytes);
  bytes.resize(had + std::fread(&bytes[had], 1, block_bytes, &file));
  if (std::ferror(&file) != 0) throw_cannot_read(name);
  return bytes.size() > had;
}

file_ptr open_seekable(const std::string& path, const std::string& name) {
  file_ptr file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), std::fclose);
  struct stat about{};
  if (!file || fstat(fileno(file.get()), &about) != 0) throw_cannot_read(name);
  if (S_ISREG(about.st_mode)) return file;

  file_ptr copy = temporary_file();
  for (std::string bytes; append_block(*file, bytes, name); bytes.clear())
    write_all(*copy, bytes, "a copy of " + name + " to TMPDIR");
  if (std::fseek(copy.get(), 0, SEEK_SET) != 0) throw_cannot_read(name);
  return copy;
}

}  // namespace

text_file::text_file(const std::string& path, std::string encoding)
    : name_(path == "-" ? "standard input" : path),
      file_(open_seekable(path, name_)),
      start_(std::ftell(file_.get())) {
  append_block(*file_, raw_, name_);
  if (encoding.empty() && raw_.starts_with("\xff\xfe")) encoding = "UTF-16LE";
  if (encoding.empty() && raw_.starts_with("\xfe\xff")) encoding = "UTF-16BE";
  if (!encoding.empty()) {
    iconv_t opened = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      throw usage_error("--encoding: '" + encoding + "' is not one that `iconv -l` lists");
    converter_.reset(opened);
  }
  if (std::fseek(file_.get(), 0, SEEK_END) != 0) throw_cannot_read(name_);
  size_ = std::ftell(file_.get());
  rewind();
  const std::size_t first_end = block_.find_first_of("\r\n");
  const std::size_t after = block_.find_first_not_of('\r', first_end);
  if (first_end != std::string::npos && (after == std::string::npos || block_[after] != '\n'))
    line_end_ = '\r';
}

void text_file::rewind() {
  if (std::fseek(file_.get(), start_, SEEK_SET) != 0) throw_cannot_read(name_);
  if (converter_) iconv(converter_.get(), nullptr, nullptr, nullptr, nullptr);
  raw_.clear();
  next_ = block_.size();
  line_ = 1;
  refill();
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (block_.starts_with(byte_order_mark)) next_ = byte_order_mark.size();
}

double text_file::share_read() const {
  return size_ == 0 ? 1 : static_cast<double>(std::ftell(file_.get())) / static_cast<double>(size_);
}

std::string_view text_file::look_ahead() {
  if (block_.size() - next_ < block_bytes / 2) refill();
  return std::string_view(block_).substr(next_);
}

void text_file::take_line(std::string& text, std::size_t bytes_max) {
  for (bool has_ended = false; !has_ended && !at_end();) {
    const std::size_t end = block_.find(line_end_, next_);
    has_ended = end != std::string::npos;
    const std::size_t count = (has_ended ? end + 1 : block_.size()) - next_;
    if (text.size() <= bytes_max) text.append(block_, next_, count);
    next_ += count;
    if (has_ended) ++line_;
    if (at_end()) refill();
  }
}

void text_file::require_utf8(std::string_view text, std::uint64_t line) const {
  // Most rows are ASCII, which is much quicker to check.
  unsigned char bits = 0;
  for (const char each : text) bits |= static_cast<unsigned char>(each);
  if (bits < 0x80 || is_utf8(text)) return;
  throw std::runtime_error(
      fmt::format("{} on line {} of {} is not UTF-8; give its --encoding, such as windows-1252",
                  excerpt(trimmed(text)), line, name_));
}

void text_file::refill() {
  block_.erase(0, std::exchange(next_, 0));
  const bool is_last = !append_block(*file_, converter_ ? raw_ : block_, name_);
  if (converter_) convert(is_last);
}

void text_file::convert(bool is_last) {
  char* in = raw_.data();
  for (std::size_t unread = raw_.size(); unread > 0;) {
    std::size_t room = (4 * unread) + 16;
    const std::size_t had = block_.size();
    block_.resize(had + room);
    char* out = &block_[had];
    const bool has_failed =
        iconv(converter_.get(), &in, &unread, &out, &room) == static_cast<std::size_t>(-1);
    const int cause = has_failed ? errno : 0;
    block_.resize(block_.size() - room);
    if (cause == EINVAL && !is_last) break;  // The character goes on in the next block.
    if (cause == 0 || cause == E2BIG) continue;
    throw std::runtime_error(name_ + " is not in the encoding that was given, on line " +
                             std::to_string(line_ + std::ranges::count(block_, '\n')));
  }
  raw_.erase(0, in - raw_.data());
}

}  // namespace tablecast::cli
