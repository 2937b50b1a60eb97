#pragma once

// Maps structs to entities, each described member to the property of its name:
//
//     struct film {
//       std::string partition_key, row_key;
//       int year = 0;
//       std::optional<double> rating;
//       tablecast::etag version;
//     };
//     BOOST_DESCRIBE_STRUCT(film, (), (partition_key, row_key, year, rating, version))
//
// A member is a string, `binary`, `guid`, bool, integer (but not unsigned 64-bit), floating-point
// number, `std::chrono::sys_time`, enum, or an optional of these. A described enum is stored by
// name, any other by number. A member of type `etag` carries the ETag. An empty optional is not
// stored. A member that a row lacks keeps its default, or is emptied if it is an optional.

#include <tablecast/entity.hpp>
#include <tablecast/filter.hpp>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace tablecast {

/// Specialise this to name other members as the keys, or to keep several kinds of entity in one
/// table. Each of the three is optional.
///
///     template <>
///     struct tablecast::mapping<order> {
///       static constexpr auto partition_key = &order::customer;
///       static constexpr auto row_key = &order::id;
///       static constexpr auto kind = "order";
///     };
///
/// Typed queries return only rows of that kind, and a typed `get` refuses any other.
template <class T>
struct mapping {};

/// The property that holds `mapping<T>::kind`.
inline constexpr std::string_view kind_property = "_kind";

namespace detail {

template <class T>
  requires std::is_enum_v<T>
struct value_codec<T> {
  static value encode(T operand) {
    if constexpr (boost::describe::has_describe_enumerators<T>::value) {
      if (const char* name = boost::describe::enum_to_string(operand, nullptr)) return name;
    }
    return static_cast<std::underlying_type_t<T>>(operand);
  }
};

template <class T>
struct value_codec<std::optional<T>> {
  static value encode(const std::optional<T>& operand) {
    return operand ? value_codec<T>::encode(*operand) : value();
  }
};

/// A number to compare with a member of type T. One that T cannot hold keeps its value, since
/// narrowing it would change which rows match.
template <class T>
struct number_operand {
  number_operand(T given) : held(given) {}

  template <number Other>
  number_operand(Other given) {
    if constexpr (std::integral<Other> && std::numeric_limits<Other>::digits > 63) {
      held = std::in_range<std::int64_t>(given) ? value(static_cast<std::int64_t>(given))
                                                : value(static_cast<double>(given));
    } else {
      held = given;
    }
    if (const std::optional<T> fitting = to_number<T>(held)) held = *fitting;
  }

  value held;
};

template <class T>
struct value_codec<number_operand<T>> {
  static value encode(const number_operand<T>& operand) { return operand.held; }
};

// Each `decode` returns false if the value does not fit the member.

template <class T>
bool decode(const value& stored, T& member) {
  const T* held = stored.get_if<T>();
  if (held) member = *held;
  return held != nullptr;
}

template <number T>
bool decode(const value& stored, T& member) {
  const std::optional<T> fitting = to_number<T>(stored);
  if (fitting) member = *fitting;
  return fitting.has_value();
}

template <class Duration>
bool decode(const value& stored, std::chrono::sys_time<Duration>& member) {
  using seconds = std::chrono::duration<double>;
  const auto* time = stored.get_if<datetime>();
  // Nanoseconds reach only the years 1678 to 2262.
  if (!time || abs(seconds(time->time_since_epoch())) >= seconds(Duration::max())) return false;
  member = std::chrono::floor<Duration>(*time);
  return true;
}

template <class T>
  requires std::is_enum_v<T>
bool decode(const value& stored, T& member) {
  if constexpr (boost::describe::has_describe_enumerators<T>::value) {
    if (const auto* name = stored.get_if<std::string>()) {
      return name->find('\0') == std::string::npos &&
             boost::describe::enum_from_string(name->c_str(), member);
    }
  }
  std::underlying_type_t<T> number{};
  if (!decode(stored, number)) return false;
  member = static_cast<T>(number);
  return true;
}

template <class T>
bool decode(const value& stored, std::optional<T>& member) {
  return decode(stored, member.emplace());
}

template <class T>
constexpr auto partition_key_member() {
  if constexpr (requires { mapping<T>::partition_key; }) {
    return mapping<T>::partition_key;
  } else {
    static_assert(
        requires { &T::partition_key; },
        "add a member partition_key, or name another in tablecast::mapping<T>");
    return &T::partition_key;
  }
}

template <class T>
constexpr auto row_key_member() {
  if constexpr (requires { mapping<T>::row_key; }) {
    return mapping<T>::row_key;
  } else {
    static_assert(
        requires { &T::row_key; },
        "add a member row_key, or name another in tablecast::mapping<T>");
    return &T::row_key;
  }
}

template <class A, class B>
constexpr bool same_member(A a, B b) {
  if constexpr (requires { a == b; }) return a == b;
  return false;
}

template <class T>
concept has_kind = requires { mapping<T>::kind; };

/// Calls `visit(name, pointer)` for each described member that is not a key.
template <class T>
void for_each_member(auto visit) {
  using namespace boost::describe;
  boost::mp11::mp_for_each<describe_members<T, mod_any_access | mod_inherited>>([&](auto member) {
    if constexpr (!same_member(member.pointer, partition_key_member<T>()) &&
                  !same_member(member.pointer, row_key_member<T>())) {
      visit(member.name, member.pointer);
    }
  });
}

/// The properties that T is read from.
template <class T>
std::vector<std::string> properties_of() {
  std::vector<std::string> names{has_kind<T> ? std::string(kind_property) : "RowKey"};
  for_each_member<T>([&]<class Member, class Base>(const char* name, Member Base::* /*pointer*/) {
    if constexpr (!std::same_as<Member, etag>) names.emplace_back(name);
  });
  return names;
}

/// Gives `stored` the keys of `after`, and those of its properties that differ from `before`.
void apply_changes(const entity& before, const entity& after, entity& stored);

error check_was_read(const entity& stored, std::string_view property);
error misfit(const entity& stored, std::string_view property);

template <class T>
struct without_optional : std::type_identity<T> {};
template <class T>
struct without_optional<std::optional<T>> : std::type_identity<T> {};

template <class T, class Member>
member_traits traits_of(Member T::* pointer, bool is_key) {
  using plain = without_optional<Member>::type;
  member_traits traits;
  if constexpr (has_kind<T>) traits.kind = mapping<T>::kind;
  if constexpr (std::same_as<Member, plain> && std::default_initializable<T>) {
    if (!is_key) traits.default_value = value_codec<Member>::encode(T{}.*pointer);
  }
  if constexpr (boost::describe::has_describe_enumerators<plain>::value) {
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<plain>>([&](auto each) {
      traits.enumerators.emplace_back(each.name, static_cast<std::int64_t>(each.value));
    });
  }
  return traits;
}

}  // namespace detail

template <mapped_struct T>
entity::entity(const T& object)
    : partition_key(object.*detail::partition_key_member<T>()),
      row_key(object.*detail::row_key_member<T>()) {
  if constexpr (detail::has_kind<T>) (*this)[kind_property] = mapping<T>::kind;
  detail::for_each_member<T>([&](const char* name, auto pointer) {
    using member_type = std::remove_cvref_t<decltype(object.*pointer)>;
    if constexpr (std::same_as<member_type, tablecast::etag>) {
      this->etag = object.*pointer;
    } else {
      (*this)[name] = detail::value_codec<member_type>::encode(object.*pointer);
    }
  });
}

/// Matches the rows of T's kind, or every row if it has none.
template <class T>
filter of_kind() {
  if constexpr (detail::has_kind<T>) return prop(std::string(kind_property)) == mapping<T>::kind;
  return {};
}

/// Fails with `errc::type_mismatch` if the row is of another kind, if a property does not fit its
/// member, or if a `select` left a member out. Numbers are converted when nothing is lost.
template <mapped_struct T>
result<T> from_entity(const entity& stored) {
  if constexpr (detail::has_kind<T>) {
    if (stored[kind_property] != mapping<T>::kind) return detail::misfit(stored, kind_property);
  }
  T object{};
  object.*detail::partition_key_member<T>() = stored.partition_key;
  object.*detail::row_key_member<T>() = stored.row_key;
  error failure;
  detail::for_each_member<T>([&](const char* name, auto pointer) {
    auto& member = object.*pointer;
    if constexpr (std::same_as<decltype(member), etag&>) {
      member = stored.etag;
    } else if (const value& property = stored[name]; property.is_null()) {
      if constexpr (requires { member.reset(); }) member.reset();
      if (!failure) failure = detail::check_was_read(stored, name);
    } else if (!detail::decode(property, member)) {
      failure = detail::misfit(stored, name);
    }
  });
  if (failure) return failure;
  return object;
}

/// Names a member's property, and takes operands of the member's type: `prop(&film::year) > 1990`.
/// The comparison holds for a row if it would hold for the struct that the row is read into: a
/// member that the row lacks has its default, and enumerators are in the order of their values.
///
/// A pointer to an inherited member knows only the base, so name the struct too:
/// `prop<film>(&film::created)`.
template <class Struct = void, class Base, class Member>
  requires mapped_struct<Base>
auto prop(Member Base::* in_base) {
  using owner = std::conditional_t<std::is_void_v<Struct>, Base, Struct>;
  Member owner::* const pointer = in_base;
  std::string name;
  if (detail::same_member(pointer, detail::partition_key_member<owner>())) name = "PartitionKey";
  if (detail::same_member(pointer, detail::row_key_member<owner>())) name = "RowKey";
  const bool is_key = !name.empty();
  detail::for_each_member<owner>([&](const char* member_name, auto member_pointer) {
    if (detail::same_member(pointer, member_pointer)) name = member_name;
  });
  using plain = detail::without_optional<Member>::type;
  using operand = std::conditional_t<detail::number<plain>, detail::number_operand<plain>, plain>;
  return property_ref<operand>(std::move(name), detail::traits_of(pointer, is_key));
}

}  // namespace tablecast
