// How the types of a struct's members are stored. <tablecast/mapping.hpp> lists them.
#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/filter.hpp>
#include <tablecast/json.hpp>
#include <tablecast/keys.hpp>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/mp11/tuple.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace tablecast {

/// Specialise this to name other members as the keys, to keep several kinds of entity in one table,
/// or to store members under other names. Each of the four is optional.
///
///     template <>
///     struct tablecast::mapping<order> {
///       static constexpr auto partition_key = &order::customer;
///       static constexpr auto row_key = &order::id;
///       static constexpr auto kind = "order";
///       static constexpr std::tuple names{stored_as(&order::total, "TotalCents")};
///     };
///
/// Typed queries return only rows of that kind, and a typed `get` refuses any other. A nested
/// struct can have `names` too.
template <class T>
struct mapping {};

/// An entry of `mapping<T>::names`.
template <class Pointer>
struct stored_as {
  constexpr stored_as(Pointer given_member, const char* given_name)
      : member(given_member), name(given_name) {}

  Pointer member;
  const char* name;
};

/// Specialise this to store a type of your own as any type that a member can have. `from_stored`
/// may return an optional, which is empty if the stored value does not fit. Filters and keys go by
/// the order of the stored values.
///
///     template <>
///     struct tablecast::converter<money> {
///       static std::int64_t to_stored(money amount) { return amount.cents; }
///       static money from_stored(std::int64_t cents) { return {cents}; }
///     };
template <class T>
struct converter {};

template <class Rep, class Period>
struct converter<std::chrono::duration<Rep, Period>> {
  using duration = std::chrono::duration<Rep, Period>;

  static Rep to_stored(duration length) { return length.count(); }
  static duration from_stored(Rep count) { return duration(count); }
};

template <>
struct converter<std::chrono::year_month_day> {
  /// A day that does not exist becomes one that a write refuses.
  static std::chrono::sys_days to_stored(std::chrono::year_month_day day) {
    return day.ok() ? day : std::chrono::year(0) / 1 / 1;
  }
  static std::chrono::year_month_day from_stored(std::chrono::sys_days day) { return day; }
};

namespace detail {

template <class T>
concept converted = requires(const T& given) { converter<T>::to_stored(given); };

template <converted T>
using stored_type_of = std::decay_t<decltype(converter<T>::to_stored(std::declval<const T&>()))>;

template <class T>
concept unsigned_64 = std::unsigned_integral<T> && std::numeric_limits<T>::digits == 64;

template <class T>
concept container = !converted<T> && !std::convertible_to<T, value> &&
                    requires(T all) { all.insert(all.end(), *all.begin()); };

template <class T>
concept map_container = container<T> && requires { typename T::mapped_type; };

/// It is stored as JSON text.
template <class T>
concept compound = container<T> || (mapped_struct<T> && !converted<T>);

template <class T>
struct without_optional : std::type_identity<T> {};
template <class T>
struct without_optional<std::optional<T>> : std::type_identity<T> {};

template <class T>
concept optional_type = !std::same_as<T, typename without_optional<T>::type>;

template <class T>
concept time_type = std::same_as<T, std::chrono::sys_time<typename T::duration>>;

template <class T>
concept duration_type = std::same_as<T, std::chrono::duration<typename T::rep, typename T::period>>;

template <class A, class B>
constexpr bool same_member(A a, B b) {
  if constexpr (requires { a == b; }) return a == b;
  return false;
}

/// Calls `visit(stored name, pointer)` for each described member.
template <class T>
void for_each_described(auto visit) {
  using namespace boost::describe;
  boost::mp11::mp_for_each<describe_members<T, mod_any_access | mod_inherited>>([&](auto member) {
    const char* name = member.name;
    if constexpr (requires { mapping<T>::names; }) {
      boost::mp11::tuple_for_each(mapping<T>::names, [&](const auto& renamed) {
        if (same_member(renamed.member, member.pointer)) name = renamed.name;
      });
    }
    visit(name, member);
  });
}

/// An Int64 where that can hold it, and otherwise 20 digits. An index sorts those in order.
value encode_unsigned(std::uint64_t number);
std::optional<std::uint64_t> decode_unsigned(const value& stored);

/// A struct becomes an entity before the call that writes it, where no error can be returned. So a
/// member that cannot be stored becomes this: text that is not UTF-8, which a write refuses with
/// the reason that it holds.
value unstorable(std::string_view reason);
std::optional<std::string_view> reason_if_unstorable(std::string_view text);

/// The same for a key: it gains a reason that no key may hold, unless the time can be stored.
std::string checked_time_key(std::string key, datetime time);

/// The value that `to_key` has made this text from, given its type. Null if it cannot have.
value value_of_key(std::string_view key, value_type type);

template <class T>
json_value to_json_tree(const T& member);
template <class T>
bool from_json_tree(const json_value& item, T& member);

template <class T>
value encode_member(const T& member) {
  if constexpr (converted<T>) {
    return encode_member(converter<T>::to_stored(member));
  } else if constexpr (optional_type<T>) {
    return member ? encode_member(*member) : value();
  } else if constexpr (compound<T>) {
    result<std::string> text = capture<std::string>([&] { return to_json(to_json_tree(member)); });
    return text ? value(std::move(*text)) : unstorable(text.error().message());
  } else if constexpr (unsigned_64<T>) {
    return encode_unsigned(member);
  } else if constexpr (std::is_enum_v<T>) {
    if constexpr (boost::describe::has_describe_enumerators<T>::value) {
      if (const char* name = boost::describe::enum_to_string(member, nullptr)) return name;
    }
    return encode_member(static_cast<std::underlying_type_t<T>>(member));
  } else {
    static_assert(std::convertible_to<T, value>,
                  "describe this type with BOOST_DESCRIBE_STRUCT, or give it a converter");
    return member;
  }
}

// Each of the functions that read a member returns false if what is stored does not fit it.

template <class T>
bool assign_if_any(std::optional<T> found, T& member) {
  if (found) member = std::move(*found);
  return found.has_value();
}

/// `read` fills in the converter's stored type.
template <converted T>
bool read_converted(T& member, auto read) {
  stored_type_of<T> stored{};
  return read(stored) && assign_if_any<T>(converter<T>::from_stored(std::move(stored)), member);
}

template <class Duration>
bool decode_time(const value& stored, std::chrono::sys_time<Duration>& member) {
  using seconds = std::chrono::duration<double>;
  const auto* time = stored.get_if<datetime>();
  // Nanoseconds reach only the years 1678 to 2262.
  if (!time || abs(seconds(time->time_since_epoch())) >= seconds(Duration::max())) return false;
  member = std::chrono::floor<Duration>(*time);
  return true;
}

template <class T>
bool decode_member(const value& stored, T& member) {
  if constexpr (converted<T>) {
    return read_converted(member, [&](auto& inner) { return decode_member(stored, inner); });
  } else if constexpr (optional_type<T>) {
    return decode_member(stored, member.emplace());
  } else if constexpr (compound<T>) {
    return from_json_tree(json_in(stored), member);
  } else if constexpr (unsigned_64<T>) {
    return assign_if_any<T>(decode_unsigned(stored), member);
  } else if constexpr (number<T>) {
    return assign_if_any(to_number<T>(stored), member);
  } else if constexpr (time_type<T>) {
    return decode_time(stored, member);
  } else if constexpr (std::is_enum_v<T>) {
    if constexpr (boost::describe::has_describe_enumerators<T>::value) {
      if (const auto* name = stored.get_if<std::string>()) {
        return name->find('\0') == std::string::npos &&
               boost::describe::enum_from_string(name->c_str(), member);
      }
    }
    std::underlying_type_t<T> underlying{};
    if (!decode_member(stored, underlying)) return false;
    member = static_cast<T>(underlying);
    return true;
  } else {
    const T* held = stored.get_if<T>();
    if (held) member = *held;
    return held != nullptr;
  }
}

// Keys.

template <class T>
constexpr bool can_be_key() {
  if constexpr (converted<T>) {
    return can_be_key<stored_type_of<T>>();
  } else {
    return std::convertible_to<const T&, std::string_view> || std::same_as<T, guid> ||
           (number<T> && std::integral<T>) || time_type<T> || std::is_enum_v<T>;
  }
}

}  // namespace detail

/// Text, an integer, a date, a time, a guid, an enum, or a type whose `converter` gives one of
/// them. A duration is none, so that a deadline cannot pass for a key.
template <class T>
concept key_type = detail::can_be_key<T>() && !detail::duration_type<T>;

/// The PartitionKey or RowKey for such a value. Text stays as it is, and a described enum is its
/// name. The others are written as a part of `make_key` is, and so sort in their own order.
template <key_type T>
std::string to_key(const T& key) {
  if constexpr (std::same_as<T, std::chrono::year_month_day> || detail::time_type<T>) {
    return detail::checked_time_key(detail::key_part(key),
                                    detail::encode_member(key).template as<datetime>());
  } else if constexpr (detail::converted<T>) {
    return to_key(converter<T>::to_stored(key));
  } else if constexpr (std::convertible_to<const T&, std::string_view>) {
    return std::string(std::string_view(key));
  } else if constexpr (std::is_enum_v<T>) {
    const value name = detail::encode_member(key);
    return name.type() == value_type::string ? name.as<std::string>()
                                             : to_key(static_cast<std::underlying_type_t<T>>(key));
  } else {
    return detail::key_part(key);
  }
}

/// A key as an argument: any `key_type`.
class any_key {
 public:
  any_key() = default;

  template <key_type T>
  any_key(const T& key) : text_(to_key(key)) {}

  std::string text() && { return std::move(text_); }

 private:
  std::string text_;
};

namespace detail {

template <key_type T>
bool decode_key(const std::string& key, T& member) {
  if constexpr (converted<T>) {
    return read_converted(member, [&](auto& inner) { return decode_key(key, inner); });
  } else if constexpr (std::same_as<T, std::string>) {
    member = key;
    return true;
  } else {
    const value_type type = encode_member(T{}).type();
    // Another spelling of the value would be another entity when it is written back.
    return (decode_member(value_of_key(key, type), member) ||
            (std::is_enum_v<T> && decode_member(key, member))) &&
           to_key(member) == key;
  }
}

// JSON.

template <class T>
json_value to_json_tree(const T& member) {
  json_value tree{json_value::kind::object};
  const auto add = [&](std::string name, const auto& item) {
    tree.items.emplace_back(to_json_tree(item)).name = std::move(name);
  };
  if constexpr (converted<T>) {
    return to_json_tree(converter<T>::to_stored(member));
  } else if constexpr (optional_type<T>) {
    return member ? to_json_tree(*member) : json_value();
  } else if constexpr (map_container<T>) {
    for (const auto& [key, item] : member) {
      std::ignore = to_json_tree(key);  // It throws for a time that could not be read again.
      add(to_key(key), item);
    }
    // Equal maps must give equal text, whatever order they keep.
    std::ranges::sort(tree.items, {}, &json_value::name);
  } else if constexpr (container<T>) {
    tree.is = json_value::kind::array;
    for (const typename T::value_type& item : member) add("", item);
  } else if constexpr (compound<T>) {
    for_each_described<T>([&](const char* name, auto each) { add(name, member.*each.pointer); });
  } else {
    return json_of(encode_member(member));
  }
  return tree;
}

template <container T>
bool read_container(const json_value& item, T& member) {
  if (item.is != (map_container<T> ? json_value::kind::object : json_value::kind::array))
    return false;
  member.clear();
  for (const json_value& each : item.items) {
    if constexpr (map_container<T>) {
      std::pair<typename T::key_type, typename T::mapped_type> entry{};
      if (!decode_key(each.name, entry.first) || !from_json_tree(each, entry.second)) return false;
      member.insert(member.end(), std::move(entry));
    } else {
      typename T::value_type element{};
      if (!from_json_tree(each, element)) return false;
      member.insert(member.end(), std::move(element));
    }
  }
  return true;
}

template <class T>
bool from_json_tree(const json_value& item, T& member) {
  if constexpr (converted<T>) {
    return read_converted(member, [&](auto& inner) { return from_json_tree(item, inner); });
  } else if constexpr (optional_type<T>) {
    member.reset();
    return item.is == json_value::kind::null || from_json_tree(item, member.emplace());
  } else if constexpr (container<T>) {
    return read_container(item, member);
  } else if constexpr (compound<T>) {
    bool fits = item.is == json_value::kind::object;
    for_each_described<T>([&](const char* name, auto each) {
      auto& inner = member.*each.pointer;
      if (item[name].is != json_value::kind::null || optional_type<std::decay_t<decltype(inner)>>)
        fits = fits && from_json_tree(item[name], inner);
    });
    return fits;
  } else {
    return item.is < json_value::kind::array &&
           decode_member(value_of(item, encode_member(T{}).type()), member);
  }
}

}  // namespace detail
}  // namespace tablecast
