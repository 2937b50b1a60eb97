#pragma once

// Maps structs to entities, each described member to the property of its name:
//
//     struct film {
//       std::string partition_key, row_key;
//       int year = 0;
//       std::optional<double> rating;
//       std::vector<std::string> cast;
//       tablecast::etag version;
//     };
//     BOOST_DESCRIBE_STRUCT(film, (), (partition_key, row_key, year, rating, cast, version))
//
// A member is a string, `binary`, `guid`, bool, number, enum, time, date or duration; a type that
// has a `converter`; or an optional, list, set, map or described struct of any of these. The last
// four are stored as JSON text. A described enum is stored by name, any other by number. The two
// keys may be of any `key_type`.
//
// A member of type `etag` carries the ETag. An empty optional is not stored. A member that a row
// lacks keeps its default, or is emptied if it is an optional.

#include <tablecast/codec.hpp>

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace tablecast {

/// The property that holds `mapping<T>::kind`.
inline constexpr std::string_view kind_property = "_kind";

namespace detail {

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

template <class T>
concept has_kind = requires { mapping<T>::kind; };

/// Calls `visit(stored name, pointer)` for each described member that is not a key.
template <class T>
void for_each_member(auto visit) {
  for_each_described<T>([&](const char* name, auto member) {
    if constexpr (!same_member(member.pointer, partition_key_member<T>()) &&
                  !same_member(member.pointer, row_key_member<T>())) {
      visit(name, member.pointer);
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
error key_misfit(const entity& stored);

}  // namespace detail

template <mapped_struct T>
entity::entity(const T& object)
    : partition_key(to_key(object.*detail::partition_key_member<T>())),
      row_key(to_key(object.*detail::row_key_member<T>())) {
  if constexpr (detail::has_kind<T>) (*this)[kind_property] = mapping<T>::kind;
  detail::for_each_member<T>([&](const char* name, auto pointer) {
    if constexpr (std::same_as<std::remove_cvref_t<decltype(object.*pointer)>, tablecast::etag>) {
      this->etag = object.*pointer;
    } else {
      (*this)[name] = detail::encode_member(object.*pointer);
    }
  });
}

/// Matches the rows of T's kind, or every row if it has none.
template <class T>
filter of_kind() {
  if constexpr (detail::has_kind<T>) return prop(std::string(kind_property)) == mapping<T>::kind;
  return {};
}

/// Fails with `errc::type_mismatch` if the row is of another kind, if a key or a property does not
/// fit its member, or if a `select` left a member out. Numbers are converted when nothing is lost.
template <mapped_struct T>
result<T> from_entity(const entity& stored) {
  if constexpr (detail::has_kind<T>) {
    if (stored[kind_property] != mapping<T>::kind) return detail::misfit(stored, kind_property);
  }
  T object{};
  if (!detail::decode_key(stored.partition_key, object.*detail::partition_key_member<T>()) ||
      !detail::decode_key(stored.row_key, object.*detail::row_key_member<T>()))
    return detail::key_misfit(stored);
  error failure;
  detail::for_each_member<T>([&](const char* name, auto pointer) {
    auto& member = object.*pointer;
    if constexpr (std::same_as<decltype(member), etag&>) {
      member = stored.etag;
    } else if (const value& property = stored[name]; property.is_null()) {
      if constexpr (detail::optional_type<std::decay_t<decltype(member)>>) member.reset();
      if (!failure) failure = detail::check_was_read(stored, name);
    } else if (!detail::decode_member(property, member)) {
      failure = detail::misfit(stored, name);
    }
  });
  if (failure) return failure;
  return object;
}

// Filters on members.

namespace detail {

/// A number to compare with a member of type T. One that T cannot hold keeps its value, since
/// narrowing it would change which rows match.
template <class T>
struct number_operand {
  number_operand(T given) : held(encode_member(given)) {}

  template <number Other>
  number_operand(Other given) : held(encode_member(given)) {
    if constexpr (unsigned_64<Other> && !unsigned_64<T>) {
      if (!std::in_range<std::int64_t>(given)) held = static_cast<double>(given);
    }
    if (const std::optional<T> fitting = to_number<T>(held)) held = encode_member(*fitting);
  }

  value held;
};

template <class T>
struct innermost : std::type_identity<T> {};
template <converted T>
struct innermost<T> : innermost<stored_type_of<T>> {};
template <class T>
struct innermost<std::optional<T>> : innermost<T> {};

/// The operands of a comparison with a member of type T, and of `has`.
template <class T>
struct operands_of {
  using plain = without_optional<T>::type;
  using operand = std::conditional_t<number<plain>, number_operand<plain>, plain>;

  static constexpr auto element_type() {
    if constexpr (container<plain>) {
      return std::type_identity<typename operands_of<typename plain::value_type>::operand>();
    } else {
      return std::type_identity<
          std::conditional_t<std::same_as<plain, std::string>, value, operand>>();
    }
  }
  using element = decltype(element_type())::type;
  static constexpr bool has_plain_elements = !compound<element>;

  template <class Given>
  static value encode(const Given& given) {
    if constexpr (requires { []<class N>(const number_operand<N>&) {}(given); }) {
      return given.held;
    } else {
      return encode_member(given);
    }
  }
};

template <class Owner, class Base, class Member>
std::string stored_name_of(Member Base::* pointer) {
  std::string found;
  for_each_described<Owner>([&](const char* name, auto each) {
    if (same_member(pointer, each.pointer)) found = name;
  });
  return found;
}

template <class Member, class Base>
std::type_identity<Member> type_of_member(Member Base::* pointer);

/// What a comparison with a value of type `Last` needs, where that is reached from a member of T.
template <class T, class Last>
member_traits traits_of() {
  using stored = innermost<Last>::type;
  member_traits traits{.is_unsigned_64 = unsigned_64<stored>};
  if constexpr (has_kind<T>) traits.kind = mapping<T>::kind;
  if constexpr (boost::describe::has_describe_enumerators<stored>::value) {
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<stored>>([&](auto each) {
      traits.enumerators.emplace_back(each.name, static_cast<std::int64_t>(each.value));
    });
  }
  return traits;
}

/// What a row that lacks the member is read as. Null for an optional.
template <class T, class Member>
value default_of(Member T::* pointer) {
  if constexpr (!optional_type<Member> && std::default_initializable<T>) {
    // A default that cannot be stored, such as a date of zeros in a nested struct, matches nothing.
    value stored = encode_member(T{}.*pointer);
    const auto* text = stored.get_if<std::string>();
    if (text == nullptr || !reason_if_unstorable(*text)) return stored;
  }
  return {};
}

template <class T>
concept list_member = container<typename without_optional<T>::type>;

/// What a path leads to, given the types of the members on it. Through a list, that is a list.
template <class Last, class... Later>
struct reached_by : std::type_identity<Last> {};
template <class First, class Next, class... Later>
struct reached_by<First, Next, Later...> {
  static_assert(!map_container<typename without_optional<First>::type>,
                "pointers cannot lead through a map; write the path as text");
  using rest = reached_by<Next, Later...>::type;
  using type =
      std::conditional_t<list_member<First> && !list_member<rest>, std::vector<rest>, rest>;
};

/// Extends the path and the default of a member of type `Outer` by further pointers.
template <class Outer, class Member, class Nested, class... Later>
void follow_members(std::string& path, member_traits& traits, Member Nested::* next,
                    Later... later) {
  const std::string step = '/' + stored_name_of<Nested>(next);
  // A nested struct is read over its owner's default for it, but an optional has none.
  if constexpr (optional_type<Outer>) traits.default_within = path;
  traits.default_value = optional_type<Outer> || optional_type<Member>
                             ? default_of(next)
                             : follow_path(step, traits.default_value);
  path += step;
  if constexpr (sizeof...(later) > 0) follow_members<Member>(path, traits, later...);
}

/// Turns the operand of a comparison with a key of type T into that key.
template <class T>
value key_operand(value operand) {
  T key{};
  if (decode_member(operand, key)) return to_key(key);
  const auto* whole = operand.get_if<std::int64_t>();
  const auto* small = operand.get_if<std::int32_t>();
  return whole || small ? value(to_key(whole ? *whole : *small)) : operand;
}

}  // namespace detail

/// Names a member's property, and takes operands of the member's type: `prop(&film::year) > 1990`.
/// The comparison holds for a row if it would hold for the struct that the row is read into: a
/// member that the row lacks has its default, and enumerators are in the order of their values.
///
/// Further pointers lead into a nested struct, or into each of a list of them:
/// `prop(&order::ship_to, &address::city) == "Oslo"`, `prop(&order::lines, &line::sku).has("A1")`.
/// A path through a list gives a list of the values that are stored, with no defaults.
///
/// A pointer to an inherited member knows only the base, so name the struct too:
/// `prop<film>(&film::created)`.
template <class Struct = void, class Base, class Member, class... Inner>
  requires mapped_struct<Base>
auto prop(Member Base::* in_base, Inner... inner) {
  using owner = std::conditional_t<std::is_void_v<Struct>, Base, Struct>;
  using last =
      detail::reached_by<Member, typename decltype(detail::type_of_member(inner))::type...>::type;
  Member owner::* const pointer = in_base;
  std::string name = detail::stored_name_of<owner>(pointer);
  detail::member_traits traits = detail::traits_of<owner, last>();
  const bool is_partition_key = detail::same_member(pointer, detail::partition_key_member<owner>());
  if (is_partition_key || detail::same_member(pointer, detail::row_key_member<owner>())) {
    name = is_partition_key ? "PartitionKey" : "RowKey";
    traits.is_unsigned_64 = false;
    if constexpr (key_type<Member>) traits.to_key = detail::key_operand<Member>;
  } else {
    traits.default_value = detail::default_of(pointer);
    if constexpr (sizeof...(inner) > 0) detail::follow_members<Member>(name, traits, inner...);
  }
  return property_ref<detail::operands_of<last>>(std::move(name), std::move(traits));
}

}  // namespace tablecast
