#pragma once

#include <tablecast/result.hpp>
#include <tablecast/value.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast {

/// Makes any UTF-8 text fit for a key, by writing `%` and the banned characters (`/ \ # ?` and
/// controls) as in a URL: "F/X2" becomes "F%2FX2". Escaped keys need not sort as the texts did.
std::string escape_key(std::string_view text);

/// Undoes `escape_key`. Refuses a key that `escape_key` cannot have made.
result<std::string> unescape_key(std::string_view key);

/// Ends each part of a key that `make_key` built.
inline constexpr char key_part_end = '!';

namespace detail {

std::string key_part(std::string_view text);
std::string key_part(std::int64_t number);
std::string key_part(std::uint64_t number);
std::string key_part(std::chrono::year_month_day day);
std::string key_part(const guid& id);
std::string time_key_part(datetime time);

template <std::integral T>
std::string key_part(T number) {
  return key_part(std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{number});
}

template <class Duration>
std::string key_part(std::chrono::sys_time<Duration> time) {
  if constexpr (std::same_as<Duration, std::chrono::days>) {
    return key_part(std::chrono::year_month_day(time));
  } else {
    return time_key_part(to_datetime(time));
  }
}

}  // namespace detail

/// Builds a legal key that sorts by its first part, then its second, and so on:
///
///     make_key("acme", 2024y / 1 / 5, 42) == "acme!2024-01-05!00000000000000000042!"
///
/// A part is any UTF-8 text, an integer, a date or time in the years 0 to 9999, or a guid.
/// The key of the leading parts is a prefix of the whole, and of no key with other leading parts,
/// so `starts_with(make_key("acme"))` finds exactly that tenant.
template <class... Parts>
std::string make_key(const Parts&... parts) {
  std::string key;
  (((key += detail::key_part(parts)) += key_part_end), ...);
  return key;
}

}  // namespace tablecast
