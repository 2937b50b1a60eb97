#pragma once

#include <tablecast/result.hpp>

#include <array>
#include <chrono>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tablecast {

using binary = std::vector<std::byte>;

/// A time in UTC, in ticks of 100 ns. The years 1601 to 9999 can be stored.
using ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;
using datetime = std::chrono::sys_time<ticks>;

namespace detail {

/// Rounds down to a tick. A time beyond the reach of ticks, such as `sys_seconds::max()`, becomes
/// the first or last of them instead of wrapping around to one that could be stored.
template <class Duration>
datetime to_datetime(std::chrono::sys_time<Duration> time) {
  constexpr std::chrono::duration<double> reach = std::chrono::years(29'000);
  if (time.time_since_epoch() >= reach) return datetime::max();
  if (time.time_since_epoch() <= -reach) return datetime::min();
  return std::chrono::floor<ticks>(time);
}

}  // namespace detail

/// ISO 8601 without trailing zeros in the fraction: "2021-09-21T00:54:03.15Z".
std::string to_string(datetime time);

/// Reads "YYYY-MM-DD", optionally followed by "THH:MM", seconds, up to seven digits of fraction,
/// and "Z" or an offset such as "+02:00". Without either the time is UTC.
result<datetime> parse_datetime(std::string_view text);

/// 128 bits, in the order in which they are written. Guids sort as their text does.
struct guid {
  std::array<std::uint8_t, 16> bytes{};

  /// Reads the 8-4-4-4-12 form, in either letter case.
  static result<guid> parse(std::string_view text);

  auto operator<=>(const guid&) const = default;
};

std::string to_string(const guid& id);

/// The numbers are part of the stored format.
enum class value_type : std::uint8_t {
  null = 0,
  string = 1,
  binary = 2,
  boolean = 3,
  int32 = 4,
  int64 = 5,
  float64 = 6,
  datetime = 7,
  guid = 8,
};

/// Azure's name for the type, without "Edm.": "String", "Int32", "Double" and so on.
std::string_view to_string(value_type type);

/// A property's value: one of the eight types, or null. Null is never stored; a write treats a
/// null property as one that was not given.
class value {
 public:
  /// The alternatives are in the order of `value_type`.
  using variant = std::variant<std::monostate, std::string, binary, bool, std::int32_t,
                               std::int64_t, double, datetime, guid>;

  value() = default;
  value(std::nullptr_t) {}
  value(std::string text) : data_(std::move(text)) {}
  value(std::string_view text) : data_(std::string(text)) {}
  value(const char* text) : data_(std::string(text)) {}
  value(binary bytes) : data_(std::move(bytes)) {}
  value(guid id) : data_(id) {}
  value(std::floating_point auto number) : data_(static_cast<double>(number)) {}

  /// The C++ type decides, not the magnitude: Int32 if all its values fit, else Int64.
  template <std::integral T>
  value(T number) {
    constexpr int bits = std::numeric_limits<T>::digits;
    static_assert(bits <= 63, "there is no unsigned 64-bit property type: cast to std::int64_t");
    if constexpr (std::same_as<T, bool>) {
      data_ = number;
    } else {
      data_ = std::conditional_t<bits <= 31, std::int32_t, std::int64_t>{number};
    }
  }

  /// Rounds down to a tick.
  template <class Duration>
  value(std::chrono::sys_time<Duration> time) : data_(detail::to_datetime(time)) {}

  value_type type() const { return static_cast<value_type>(data_.index()); }
  bool is_null() const { return type() == value_type::null; }

  /// Null unless the value has exactly the type T.
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&data_);
  }

  /// Throws `errc::type_mismatch` unless the value has exactly the type T.
  template <class T>
  const T& as() const {
    if (const T* held = get_if<T>()) return *held;
    throw_mismatch(value(T{}).type());
  }

  /// For `std::visit`.
  const variant& data() const { return data_; }

  /// Values of different types are never equal. Filters have rules of their own.
  bool operator==(const value&) const = default;

 private:
  [[noreturn]] void throw_mismatch(value_type wanted) const;

  variant data_;
};

namespace detail {

template <class T>
concept number = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

/// Empty unless the value is a number that T holds exactly. A `float` takes a Double, rounded.
template <number T>
std::optional<T> to_number(const value& held) {
  const auto* real = held.get_if<double>();
  const auto* small = held.get_if<std::int32_t>();
  const auto* large = held.get_if<std::int64_t>();
  long double exact = 0;
  if (real != nullptr) {
    exact = *real;
  } else if (small != nullptr || large != nullptr) {
    exact = static_cast<long double>(small != nullptr ? *small : *large);
  } else {
    return std::nullopt;
  }
  const bool is_in_range = exact >= static_cast<long double>(std::numeric_limits<T>::lowest()) &&
                           exact <= static_cast<long double>(std::numeric_limits<T>::max());
  const bool may_round = std::floating_point<T> && real != nullptr;
  const bool fits = may_round
                        ? is_in_range || !std::isfinite(exact)
                        : is_in_range && static_cast<long double>(static_cast<T>(exact)) == exact;
  return fits ? std::optional(static_cast<T>(exact)) : std::nullopt;
}

}  // namespace detail

/// Text for people: a string as it is, a binary in hexadecimal, null as nothing.
std::string to_string(const value& shown);
std::ostream& operator<<(std::ostream& out, const value& shown);

}  // namespace tablecast
