#pragma once

#include <tablecast/entity.hpp>

#include <cstring>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// A value as it is stored: its type, and its bytes wherever they lie.
struct value_view {
  value_type type = value_type::null;
  std::string_view bytes;

  static value_view of(const value& viewed);

  /// Throws `errc::corruption` unless the bytes can be a value of the type.
  void check() const;

  value copy() const;

  /// For the types of fixed size.
  template <class T>
  T read() const {
    T number;
    std::memcpy(static_cast<void*>(&number), bytes.data(), sizeof number);
    return number;
  }
};

inline bool is_number(value_type type) {
  return type == value_type::int32 || type == value_type::int64 || type == value_type::float64;
}

/// A number of any of the three types, without rounding.
inline long double exact_number(value_view number) {
  static_assert(std::numeric_limits<long double>::digits >= 63);
  if (number.type == value_type::int32) return number.read<std::int32_t>();
  if (number.type == value_type::int64)
    return static_cast<long double>(number.read<std::int64_t>());
  return number.read<double>();
}

struct property_view {
  std::string_view name;
  value_view value;
};

/// All of an entity but its keys, as views into the entity or the encoded bytes that it came from.
/// Filters, projections and merges work on this, without building an entity.
struct record {
  datetime timestamp;
  std::vector<property_view> properties;  ///< In order of name, and none null.

  static record of(const entity& viewed);

  /// Replaces the contents, and reuses their memory. Throws if the bytes are malformed.
  void decode(std::string_view bytes);
  std::string encode() const;

  /// Null if the property is absent.
  value_view find(std::string_view name) const;

  /// This record with the properties of `changes` laid over it.
  record merged_with(const record& changes) const;

  /// An empty `select` selects everything.
  entity to_entity(entity_key key, std::span<const std::string> select = {}) const;
};

// These two take an encoded record, and read no more of it than they need.

/// Null if the property is absent.
value_view find_property(std::string_view encoded, std::string_view name);

/// An empty `select` selects everything.
entity entity_of(entity_key key, std::string_view encoded,
                 std::span<const std::string> select = {});

/// The size of its keys, and of its properties' names and values. That is what bounds a page.
std::size_t page_bytes_of(const entity& found);

/// The timestamp has a fixed place in an encoded record, so the caller's thread can do the encoding
/// and the partition actor only stamps it.
void stamp_record(std::string& encoded, datetime timestamp);
datetime timestamp_of(std::string_view encoded);

}  // namespace tablecast
