#include "text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>
#include <boost/algorithm/hex.hpp>
#include <boost/beast/core/detail/base64.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>

namespace tablecast {
namespace {

namespace base64 = boost::beast::detail::base64;

constexpr std::int32_t malformed = -1;

/// Removes the first character from `text`, or the first byte if that is malformed.
std::int32_t take_code_point(std::string_view& text) {
  std::int32_t code_point = malformed;
  const auto length = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                       std::ssize(text), &code_point);
  text.remove_prefix(length > 0 ? static_cast<std::size_t>(length) : 1);
  return code_point;
}

bool is_ascii(std::string_view text) {
  std::uint64_t seen = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, &text.front(), sizeof word);
    seen |= word;
  }
  for (const char byte : text) seen |= static_cast<unsigned char>(byte);
  return (seen & 0x8080808080808080) == 0;
}

bool is_ascii_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_control(std::int32_t code_point) {
  return code_point < 0x20 || (code_point >= 0x7f && code_point <= 0x9f);
}

bool fits_identifier(std::int32_t code_point, bool first) {
  switch (utf8proc_category(code_point)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL: return true;
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_PC: return !first || code_point == '_';
    default: return false;
  }
}

bool is_continuation_byte(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace

std::string_view first_characters(std::string_view text, std::size_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) take_code_point(rest);
  return text.substr(0, text.size() - rest.size());
}

std::string_view last_characters(std::string_view text, std::size_t count) {
  std::size_t start = text.size();
  while (count > 0 && start > 0) {
    if (!is_continuation_byte(text[--start])) --count;
  }
  return text.substr(start);
}

std::optional<std::string> text_after_prefix(std::string_view prefix) {
  constexpr std::int32_t last_code_point = 0x10ffff;
  while (!prefix.empty()) {
    std::string_view last = last_characters(prefix, 1);
    prefix.remove_suffix(last.size());
    std::int32_t next = take_code_point(last) + 1;
    while (next <= last_code_point && !utf8proc_codepoint_valid(next)) ++next;
    if (next > last_code_point) continue;
    std::array<std::uint8_t, 4> bytes{};
    const auto length = utf8proc_encode_char(next, bytes.data());
    return std::string(prefix).append(bytes.begin(), bytes.begin() + length);
  }
  return std::nullopt;
}

bool less_ignoring_case::operator()(std::string_view a, std::string_view b) const {
  const auto fold = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::lexicographical_compare(a, b, {}, fold, fold);
}

std::optional<std::size_t> utf16_length(std::string_view text) {
  if (is_ascii(text)) return text.size();
  std::size_t units = 0;
  while (!text.empty()) {
    const auto code_point = take_code_point(text);
    if (code_point == malformed) return std::nullopt;
    units += code_point > 0xffff ? 2 : 1;
  }
  return units;
}

bool is_plain_word(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return is_ascii_word_character(c); });
}

bool is_identifier(std::string_view text) {
  if (text.empty()) return false;
  if (is_plain_word(text)) return text.front() > '9';
  for (bool first = true; !text.empty(); first = false) {
    if (!fits_identifier(take_code_point(text), first)) return false;
  }
  return true;
}

std::size_t banned_in_keys(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) {
    return is_control(first) || first == '/' || first == '\\' || first == '#' || first == '?' ? 1
                                                                                              : 0;
  }
  const auto code_point = take_code_point(text);
  return code_point != malformed && is_control(code_point) ? 2 : 0;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t shown_bytes_max = 80;
  std::string shown = "'";
  while (!text.empty() && shown.size() < shown_bytes_max) {
    const std::string_view before = text;
    const bool harmless = !is_control(take_code_point(text));
    for (const char byte : before.substr(0, before.size() - text.size())) {
      shown += harmless ? std::string(1, byte)
                        : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return shown + (text.empty() ? "'" : "...'");
}

std::string describe_bytes(std::uint64_t bytes) {
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

std::string describe_key(std::string_view partition_key, std::string_view row_key) {
  return fmt::format("(PartitionKey {}, RowKey {})", excerpt(partition_key), excerpt(row_key));
}

std::string to_hex(std::string_view bytes) {
  std::string digits;
  boost::algorithm::hex_lower(bytes, std::back_inserter(digits));
  return digits;
}

std::optional<std::string> from_hex(std::string_view digits) {
  try {
    return boost::algorithm::unhex(std::string(digits));
  } catch (const boost::algorithm::hex_decode_error&) {
    return std::nullopt;
  }
}

std::string to_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  // The decoder stops at the first wrong character, and does not complain.
  if (to_base64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace tablecast
