#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast {

/// The length in UTF-16 code units, or nothing if the text is not valid UTF-8.
std::optional<std::size_t> utf16_length(std::string_view text);

/// Whether it holds only ASCII letters, digits and underscores, as most names and keys do.
bool is_plain_word(std::string_view text);

/// Whether the text is a C# identifier, as a property's name must be.
bool is_identifier(std::string_view text);

/// The length in bytes of the character that starts `text` if keys ban it, else 0.
std::size_t banned_in_keys(std::string_view text);

/// Users' text for a message: in quotes, shortened, with controls and stray bytes as escapes.
std::string excerpt(std::string_view text);

/// Names an entity in a message.
std::string describe_key(std::string_view partition_key, std::string_view row_key);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view digits);

}  // namespace tablecast
