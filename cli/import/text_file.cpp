#include "import/text_file.hpp"

#include <rapidjson/encodedstream.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

namespace tablecast::cli {
namespace {

constexpr std::size_t block_bytes = std::size_t{64} << 10;

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses the names of a stream's members.

/// Unlike RapidJSON's own file stream, it tells the end from a NUL and from a failure.
class byte_stream {
 public:
  using Ch = char;

  byte_stream(const std::string& path, std::string name)
      : name_(std::move(name)),
        file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), std::fclose) {
    if (!file_) throw_failure();
    refill();
  }

  /// Whether `Take` has been asked for more than there is.
  bool is_overrun() const { return is_overrun_; }

  const char* Peek4() const { return next_ + 4 <= block_.size() ? &block_[next_] : nullptr; }

  char Take() {
    if (next_ == block_.size() && !is_overrun_) refill();
    is_overrun_ = block_.empty();
    return is_overrun_ ? '\0' : block_[next_++];
  }

 private:
  [[noreturn]] void throw_failure() const {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(), "cannot read " + name_);
  }

  void refill() {
    block_.resize(block_bytes);
    block_.resize(std::fread(block_.data(), 1, block_.size(), file_.get()));
    if (std::ferror(file_.get()) != 0) throw_failure();
    next_ = 0;
  }

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string block_;
  std::size_t next_ = 0;
  bool is_overrun_ = false;
};

class string_sink {
 public:
  using Ch = char;

  explicit string_sink(std::string& text) : text_(&text) {}
  void Put(char byte) { text_->push_back(byte); }

 private:
  std::string* text_;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace

class text_file::decoder {
 public:
  decoder(const std::string& path, const std::string& name) : bytes_(path, name), units_(bytes_) {}

  /// Leaves `block` empty at the end of the file.
  void read(std::string& block) {
    using to_utf8 = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
    constexpr char never_in_utf8 = '\xff';
    block.clear();
    string_sink sink(block);
    // `units_` reads one unit ahead, so an overrun means that it has none left.
    while (block.size() < block_bytes && !bytes_.is_overrun()) {
      if (units_.GetType() == rapidjson::kUTF8) {
        sink.Put(static_cast<char>(units_.Take()));
      } else if (!to_utf8::Transcode(units_, sink)) {
        sink.Put(never_in_utf8);
      }
    }
  }

 private:
  byte_stream bytes_;
  rapidjson::AutoUTFInputStream<unsigned, byte_stream> units_;
};

text_file::text_file(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      decoder_(std::make_unique<decoder>(path, name_)) {
  refill();
}

text_file::~text_file() = default;

void text_file::refill() {
  decoder_->read(block_);
  next_ = 0;
}

}  // namespace tablecast::cli
