#include <tablecast/codec.hpp>

#include "datetime.hpp"

#include <charconv>

namespace tablecast::detail {
namespace {

constexpr std::string_view unstorable_mark = "\xff cannot be stored: ";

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

value unstorable(std::string_view reason) { return std::string(unstorable_mark).append(reason); }

std::optional<std::string_view> reason_if_unstorable(std::string_view text) {
  if (!text.starts_with(unstorable_mark)) return std::nullopt;
  return text.substr(unstorable_mark.size());
}

std::string checked_time_key(std::string key, datetime time) {
  if (!is_storable(time)) key += "/no day of 1601 to 9999";
  return key;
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
