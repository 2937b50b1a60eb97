#pragma once

#include <tablecast/result.hpp>
#include <tablecast/value.hpp>

#include <boost/describe/members.hpp>

#include <compare>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// Names one version of an entity. The store never gives an entity the same ETag twice.
/// A default-constructed ETag is `any()`.
class etag {
 public:
  etag() = default;
  explicit etag(datetime timestamp) : timestamp_(timestamp) {}

  /// As a condition, matches every version of an entity that exists.
  static etag any() { return {}; }
  bool is_any() const { return *this == any(); }

  /// Reads what `to_string` wrote.
  static result<etag> parse(std::string_view text);

  /// When this version was written.
  datetime timestamp() const { return timestamp_; }

  bool operator==(const etag&) const = default;

 private:
  datetime timestamp_ = datetime::min();
};

/// Azure's form, W/"datetime'2021-09-21T00%3A54%3A03.1536324Z'", or "*" for `any()`.
std::string to_string(etag version);
std::ostream& operator<<(std::ostream& out, etag version);

/// Keys sort by partition, then row, each by code point.
struct entity_key {
  std::string partition_key;
  std::string row_key;

  auto operator<=>(const entity_key&) const = default;
};

using property_map = std::map<std::string, value, std::less<>>;

/// A struct that BOOST_DESCRIBE_STRUCT describes. See <tablecast/mapping.hpp>.
template <class T>
concept mapped_struct = boost::describe::has_describe_members<T>::value;

/// The part of an entity that a read with `select` returned.
struct projection {
  std::string table;
  std::vector<std::string> select;
};

/// A row of a table. Nothing is checked until it is written; see <tablecast/limits.hpp>.
struct entity {
  std::string partition_key;
  std::string row_key;

  /// All but PartitionKey, RowKey and Timestamp, whose names are reserved.
  property_map properties;

  /// Set by reads. `replace`, `merge` and `erase` take it as their condition.
  tablecast::etag etag;

  /// Set by reads with `select`. Such an entity cannot replace the one in that table, or become a
  /// struct with other members, since that would lose what was not read. It can be merged.
  std::shared_ptr<const tablecast::projection> projection;

  entity() = default;
  entity(std::string partition, std::string row, property_map values = {})
      : partition_key(std::move(partition)),
        row_key(std::move(row)),
        properties(std::move(values)) {}

  /// Lets a mapped struct stand wherever an entity is written.
  template <mapped_struct T>
  entity(const T& object);

  /// When the version that was read was written.
  datetime timestamp() const { return etag.timestamp(); }

  /// Adds the property, as null, if it is absent.
  value& operator[](std::string_view name);

  /// Null if the property is absent.
  const value& operator[](std::string_view name) const;

  /// Empty if the property is absent, or is of another kind than T. T may be any type of number,
  /// whichever is stored. A number that T cannot hold, or one that is stored as text, throws
  /// `errc::type_mismatch`.
  template <class T>
  std::optional<T> get(std::string_view name) const {
    const value& held = (*this)[name];
    if constexpr (detail::number<T>) {
      const std::optional<T> number = detail::to_number<T>(held);
      if (!number) throw_if_number(name);
      return number;
    } else {
      const T* exact = held.get_if<T>();
      return exact ? std::optional<T>(*exact) : std::nullopt;
    }
  }

  /// `projection` does not count.
  bool operator==(const entity& other) const;

 private:
  void throw_if_number(std::string_view name) const;
};

std::ostream& operator<<(std::ostream& out, const entity& shown);

/// The size that the limits apply to, by Azure's formula: 4, plus 2 for each unit of the keys,
/// plus for each property 8, 2 for each unit of its name, and the size of its value.
/// Gives the error that a write would if the entity breaks a rule or a limit.
result<std::size_t> size_of(const entity& measured);

}  // namespace tablecast
