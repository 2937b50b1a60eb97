#pragma once

// Cereal archives for all that is stored or sent. Numbers are little-endian and lengths are
// varints. Cereal's own binary archives trust the lengths that they read, and need iostreams.

#include <tablecast/result.hpp>

#include <cereal/cereal.hpp>
#include <cereal/types/common.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/vector.hpp>

#include <bit>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string>
#include <string_view>

namespace tablecast {

static_assert(std::endian::native == std::endian::little);

[[noreturn]] void throw_malformed(std::string_view what);
[[noreturn]] void throw_too_many_items();
[[noreturn]] void throw_unknown_version(std::uint8_t found, std::uint8_t known);

/// Returns the iterator after it.
auto write_length(std::uint64_t length, auto out) {
  for (; length >= 0x80; length >>= 7) *out++ = static_cast<char>(length | 0x80);
  *out++ = static_cast<char>(length);
  return out;
}

class writer : public cereal::OutputArchive<writer> {
 public:
  explicit writer(std::string& out) : OutputArchive(this), out_(out) {}

  void put(std::string_view bytes) { out_.append(bytes); }

  void put_length(std::uint64_t length) { write_length(length, std::back_inserter(out_)); }

 private:
  std::string& out_;
};

/// Throws `errc::corruption` rather than read past the end, or believe a length that would. Unlike
/// an archive, it costs nothing to make.
class byte_reader {
 public:
  explicit byte_reader(std::string_view in) : in_(in) {}

  std::string_view take(std::size_t count) {
    if (count > in_.size()) throw_malformed("it ends too soon");
    const std::string_view bytes = in_.substr(0, count);
    in_.remove_prefix(count);
    return bytes;
  }

  std::uint64_t take_length() {
    std::uint64_t length = 0;
    for (int shift = 0; shift < 35; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1)[0]);
      length |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80 && length <= in_.size()) return length;
      if (byte < 0x80) break;
    }
    throw_malformed("a length exceeds the bytes that follow it");
  }

  bool at_end() const { return in_.empty(); }

  /// Reads the byte with which an encoding starts, and throws unless it is from 1 to `latest`.
  void take_version(std::uint8_t latest) {
    version_ = static_cast<std::uint8_t>(take(1)[0]);
    if (version_ < 1 || version_ > latest) throw_unknown_version(version_, latest);
  }

  std::uint8_t version() const { return version_; }

 private:
  std::uint8_t version_ = 0;
  std::string_view in_;
};

class reader : public cereal::InputArchive<reader>, public byte_reader {
 public:
  /// An item of a list can take far more memory than bytes, so a peer's lists get `items_max`.
  explicit reader(std::string_view in, std::uint64_t items_max = UINT64_MAX)
      : InputArchive(this), byte_reader(in), items_left_(items_max) {}

  std::uint64_t take_count() {
    const std::uint64_t count = take_length();
    if (count > items_left_) throw_too_many_items();
    items_left_ -= count;
    return count;
  }

 private:
  std::uint64_t items_left_;
};

template <class T>
  requires std::is_arithmetic_v<T>
void save(writer& out, const T& number) {
  out.put({reinterpret_cast<const char*>(&number), sizeof number});
}

template <class T>
  requires std::is_arithmetic_v<T>
void load(reader& in, T& number) {
  const std::string_view bytes = in.take(sizeof number);
  if constexpr (std::is_same_v<T, bool>) {
    number = bytes[0] != 0;
  } else {
    std::memcpy(&number, bytes.data(), bytes.size());
  }
}

inline void save(writer& out, const std::string_view& text) {
  out.put_length(text.size());
  out.put(text);
}

/// The view points into the reader's input.
inline void load(reader& in, std::string_view& text) { text = in.take(in.take_length()); }

inline void save(writer& out, const std::string& text) { save(out, std::string_view(text)); }
inline void load(reader& in, std::string& text) { text = in.take(in.take_length()); }

template <class T>
void save(writer& out, const cereal::SizeTag<T>& tag) {
  out.put_length(tag.size);
}

template <class T>
void load(reader& in, cereal::SizeTag<T>& tag) {
  tag.size = in.take_count();
}

template <class T>
void save(writer& out, const cereal::NameValuePair<T>& named) {
  out(named.value);
}

template <class T>
void load(reader& in, cereal::NameValuePair<T>& named) {
  in(named.value);
}

/// Whether the archive has the fields that came with this version of the encoding.
inline bool has_version(const reader& in, std::uint8_t version) { return in.version() >= version; }
inline bool has_version(const writer& /*out*/, std::uint8_t /*version*/) { return true; }

/// For the last fields of a reply, which an earlier release does not send.
inline bool has_more(const reader& in) { return !in.at_end(); }
inline bool has_more(const writer& /*out*/) { return true; }

/// The version of T's encoding. Specialise it when T gains fields.
template <class T>
inline constexpr std::uint8_t encoding_version = 1;

/// A version byte, then the fields.
template <class T>
std::string encode(const T& object, std::size_t expected_bytes = 0) {
  std::string bytes;
  bytes.reserve(expected_bytes);
  writer(bytes).operator()(encoding_version<T>, object);
  return bytes;
}

/// Throws `errc::incompatible_format` for a later version, and `errc::corruption` for damage.
template <class T>
void decode_into(std::string_view bytes, T& object, std::uint64_t items_max = UINT64_MAX) {
  reader in(bytes, items_max);
  in.take_version(encoding_version<T>);
  in(object);
  if (!in.at_end()) throw_malformed("bytes follow its end");
}

template <class T>
T decode(std::string_view bytes) {
  T object{};
  decode_into(bytes, object);
  return object;
}

}  // namespace tablecast

CEREAL_SETUP_ARCHIVE_TRAITS(tablecast::reader, tablecast::writer)
