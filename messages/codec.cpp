#include <tablecast/codec.hpp>

#include <charconv>

namespace tablecast::detail {
namespace {

std::optional<std::uint64_t> unsigned_in(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), number);
  return failure == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

value encode_unsigned(std::uint64_t number) {
  return std::in_range<std::int64_t>(number) ? value(static_cast<std::int64_t>(number))
                                             : value(key_part(number));
}

std::optional<std::uint64_t> decode_unsigned(const value& stored) {
  const auto* text = stored.get_if<std::string>();
  if (text == nullptr) return to_number<std::uint64_t>(stored);
  // A smaller number as text would be read, but would match no filter on it.
  const auto number = unsigned_in(*text);
  return number && encode_unsigned(*number) == stored ? number : std::nullopt;
}

value value_of_key(std::string_view key, value_type type) {
  if (type == value_type::datetime || type == value_type::guid)
    return value_of({json_value::kind::string, "", std::string(key)}, type);
  const bool is_negative = key.starts_with('-');
  const auto number = unsigned_in(key.substr(is_negative ? 1 : 0));
  if (!number) return {};
  // `key_part` counts a negative number from the lowest one.
  return is_negative ? static_cast<std::int64_t>(*number ^ (std::uint64_t{1} << 63))
                     : encode_unsigned(*number);
}

}  // namespace tablecast::detail
