#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast {

/// The length in UTF-16 code units, or nothing if the text is not valid UTF-8.
std::optional<std::size_t> utf16_length(std::string_view text);

/// Whether it holds only ASCII letters, digits and underscores, as most names and keys do.
bool is_plain_word(std::string_view text);

/// Up to `count` code points from one end of the text.
std::string_view first_characters(std::string_view text, std::size_t count);
std::string_view last_characters(std::string_view text, std::size_t count);

/// The least valid UTF-8 above all text that starts with `prefix`, if there is any.
std::optional<std::string> text_after_prefix(std::string_view prefix);

/// Orders names that are ASCII.
struct less_ignoring_case {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const;
};

/// Whether the text is a C# identifier, as a property's name must be.
bool is_identifier(std::string_view text);

/// The length in bytes of the character that starts `text` if keys ban it, else 0.
std::size_t banned_in_keys(std::string_view text);

/// Users' text for a message: in quotes, shortened, with controls and stray bytes as escapes.
std::string excerpt(std::string_view text);

/// Such as "1.5 GiB".
std::string describe_bytes(std::uint64_t bytes);

/// Names an entity in a message.
std::string describe_key(std::string_view partition_key, std::string_view row_key);

/// Appends the number so that its bytes sort as numbers do.
template <std::unsigned_integral T>
void append_big_endian(std::string& key, T number) {
  for (int shift = (sizeof number - 1) * 8; shift >= 0; shift -= 8) {
    key += static_cast<char>(number >> shift);
  }
}

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view digits);

std::string to_base64(std::string_view bytes);

/// Empty unless the text is exactly what `to_base64` writes, padding included.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace tablecast
