#include <tablecast/keys.hpp>

#include "datetime.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <limits>

namespace tablecast {
namespace {

void append_escapes(std::string& out, char marker, std::string_view bytes) {
  for (const char byte : bytes) {
    out += fmt::format("{}{:02X}", marker, static_cast<unsigned char>(byte));
  }
}

/// The first character above a banned one that keys allow.
std::string_view next_legal(char banned_first_byte) {
  switch (banned_first_byte) {
    case '/': return "0";
    case '?': return "@";
    case '\\': return "]";
    default: return "\u00a0";
  }
}

}  // namespace

std::string escape_key(std::string_view text) {
  std::string key;
  while (!text.empty()) {
    const std::size_t escaped = text.front() == '%' ? 1 : banned_in_keys(text);
    if (escaped == 0) key += text.front();
    append_escapes(key, '%', text.substr(0, escaped));
    text.remove_prefix(std::max<std::size_t>(escaped, 1));
  }
  return key;
}

result<std::string> unescape_key(std::string_view key) {
  std::string text;
  for (std::size_t at = 0; at < key.size(); ++at) {
    if (key[at] == '%') {
      text += from_hex(key.substr(at + 1, 2)).value_or("");
      at += 2;
    } else {
      text += key[at];
    }
  }
  if (escape_key(text) != key) {
    return error(errc::invalid_key, excerpt(key) + " was not made by escape_key");
  }
  return text;
}

// Escapes must keep the order. Everything up to '%' becomes "%XX", which leaves '!' and the space
// free and below all text. A banned character above '%' becomes the next legal one and " XX": the
// space puts it below every real use of that character, even at the end of a part.
std::string detail::key_part(std::string_view text) {
  std::string part;
  while (!text.empty()) {
    const std::size_t banned = banned_in_keys(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(banned, 1));
    if (static_cast<unsigned char>(text.front()) <= '%') {
      append_escapes(part, '%', character);
    } else if (banned > 0) {
      part += next_legal(text.front());
      append_escapes(part, ' ', character);
    } else {
      part += character;
    }
    text.remove_prefix(character.size());
  }
  return part;
}

std::string detail::key_part(std::uint64_t number) { return fmt::format("{:020}", number); }

std::string detail::key_part(std::int64_t number) {
  if (number >= 0) return key_part(static_cast<std::uint64_t>(number));
  return fmt::format("-{:019}", number - std::numeric_limits<std::int64_t>::min());
}

std::string detail::key_part(std::chrono::year_month_day day) { return format_day(day); }
std::string detail::key_part(const guid& id) { return to_string(id); }
std::string detail::time_key_part(datetime time) { return format_fixed_width(time) + 'Z'; }

}  // namespace tablecast
