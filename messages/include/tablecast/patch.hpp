#pragma once

#include <tablecast/mapping.hpp>

#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace tablecast {

/// Changes to one entity that its partition makes, in one step and with no read before it. So they
/// never conflict with another write. They apply in order, and all of them or none.
///
///     patch().increment("stock", -3).only_if(prop("stock") >= 3)
///
/// Each takes a property's name, or a struct's member such as `&item::stock`. A member takes values
/// of its own type, starts from its default if the row lacks it, and fits only rows of its kind.
class patch {
 public:
  /// The numbers are part of the message format.
  enum class action : std::uint8_t { set, set_if_absent, increment, append, rename };

  struct step {
    action does = action::set;
    std::string property;

    /// For `append`, a JSON list of the new elements. For `rename`, the new name.
    value operand;

    /// What an increment's result must lie between, or null. With Int64s, it must be whole.
    value least{};
    value most{};
  };

  /// Null removes the property.
  patch& set(std::string property, value given) {
    return add({action::set, std::move(property), std::move(given)});
  }
  patch& set_if_absent(std::string property, value given) {
    return add({action::set_if_absent, std::move(property), std::move(given)});
  }
  patch& remove(std::string property) { return set(std::move(property), nullptr); }

  /// Adds a number, which may be negative. An absent property counts as the Int64 0. The result has
  /// the wider of the two types, and the write fails with `errc::overflow` if that cannot hold it,
  /// or with `errc::type_mismatch` if the property is no number.
  patch& increment(std::string property, value amount = 1) {
    return add({action::increment, std::move(property), std::move(amount)});
  }

  /// Adds an element to the end of a list, which is a String that holds a JSON array. An absent
  /// property counts as an empty list, and any other gives `errc::type_mismatch`.
  patch& append(std::string property, const value& element) {
    return add({action::append, std::move(property), detail::encode_member(std::vector{element})});
  }

  /// Does nothing if the property is absent. Otherwise it takes the place of any with the new name.
  patch& rename(std::string property, std::string new_name) {
    return add({action::rename, std::move(property), std::move(new_name)});
  }

  // The same for members.

  template <mapped_struct T, class Member>
  patch& set(Member T::* member, const std::type_identity_t<Member>& given) {
    return set(name_of(member), detail::encode_member(given));
  }

  template <mapped_struct T, class Member>
  patch& set_if_absent(Member T::* member, const std::type_identity_t<Member>& given) {
    return set_if_absent(name_of(member), detail::encode_member(given));
  }

  template <mapped_struct T, class Member>
  patch& remove(Member T::* member) {
    return remove(name_of(member));
  }

  /// It is an overflow too if the member cannot hold the result.
  template <mapped_struct T, class Member>
  patch& increment(Member T::* member,
                   const typename detail::operands_of<Member>::operand& amount = 1) {
    using number = detail::innermost<Member>::type;
    static_assert(detail::number<number>, "increment needs a member that is stored as a number");
    step added{action::increment, name_with_default(member),
               detail::operands_of<Member>::encode(amount)};
    if constexpr (std::integral<number>) {
      added.least = static_cast<std::int64_t>(std::numeric_limits<number>::min());
      added.most = static_cast<std::int64_t>(
          std::min<std::uint64_t>(std::numeric_limits<number>::max(), INT64_MAX));
    } else if constexpr (std::same_as<number, float>) {
      added.least = std::numeric_limits<float>::lowest();
      added.most = std::numeric_limits<float>::max();
    }
    return add(std::move(added));
  }

  template <mapped_struct T, class Member>
  patch& append(Member T::* member,
                const typename detail::without_optional<Member>::type::value_type& element) {
    static_assert(
        requires(detail::without_optional<Member>::type list) { list.push_back(element); },
        "append needs a list; change a set or a map by update with a function");
    return add({action::append, name_with_default(member),
                detail::encode_member(std::vector(1, element))});
  }

  /// The write fails with `errc::condition_failed` unless the entity matches before it. Each call
  /// adds a condition.
  patch& only_if(const filter& condition) {
    condition_ = condition_ && condition;
    return *this;
  }

  /// An absent entity is made, and the write does not fail with `errc::not_found`. To a condition,
  /// such an entity has its keys, and neither properties nor a Timestamp.
  patch& create_if_absent() {
    creates_ = true;
    return *this;
  }

  /// Has the patch fit only rows of T's kind, and give that kind to an entity that it makes.
  template <class T>
  patch& for_kind() {
    if constexpr (detail::has_kind<T>) {
      if (std::exchange(kind_, mapping<T>::kind) == mapping<T>::kind) return *this;
      only_if(of_kind<T>() || !prop("Timestamp").exists());
      set(std::string(kind_property), mapping<T>::kind);
    }
    return *this;
  }

  patch& add(step next) {
    steps_.push_back(std::move(next));
    return *this;
  }

  const std::vector<step>& steps() const { return steps_; }
  const filter& condition() const { return condition_; }
  bool creates() const { return creates_; }

 private:
  template <class T, class Member>
  std::string name_of(Member T::* member) {
    for_kind<T>();
    return prop(member).name();
  }

  template <class T, class Member>
  std::string name_with_default(Member T::* member) {
    std::string name = name_of(member);
    if (value start = detail::default_of(member); !start.is_null())
      set_if_absent(name, std::move(start));
    return name;
  }

  std::vector<step> steps_;
  filter condition_;
  std::string kind_;
  bool creates_ = false;
};

}  // namespace tablecast
