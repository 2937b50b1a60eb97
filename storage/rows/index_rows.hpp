#pragma once

// The rows that an entity has in an index or a view.

#include "rows/table_record.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// One part of `index_options::on`.
struct key_part {
  std::string_view property;
  bool is_array = false;

  static key_part of(std::string_view declared);
};

/// One entry of a view's `include`: NAME for a sum, or else min(NAME) or max(NAME).
struct aggregate {
  enum class kind : std::uint8_t { sum, min, max };

  kind is = kind::sum;
  std::string_view property;

  static aggregate of(std::string_view declared);
};

/// A view's definition in the form that is stored.
index_options as_index(const view_options& view);

/// A group of a view has its totals under the empty RowKey. Each member has one row for those, and
/// one for each property whose minimum or maximum is kept. These sort by that property's value.
inline bool is_member_row(std::string_view row_key) { return row_key.starts_with('K'); }
inline std::string extremes_prefix(std::string_view property) {
  return "M" + std::string(property) + '\0';
}

/// What a row of an index holds.
struct index_entry {
  entity_key source;

  /// An encoded record with the entity's Timestamp and copied properties. Empty for keys only.
  std::string copy;

  static index_entry decode(std::string_view stored);
  std::string encode() const;
};

/// Says who last took a key of a unique index that is not local. It counts only while that entity
/// is stored with the key, so giving a key up needs no transaction.
struct unique_claim {
  entity_key holder;
  std::uint64_t version = 0;  ///< Random, so that a claim that was made again is not the same.

  static std::string key_of(table_id index, std::string_view unique_key) {
    return claim_key_of({index, 0}, unique_key, "");
  }
  static std::string encode_new(entity_key holder);
  static unique_claim decode(std::string_view stored);
};

/// What a row of a view holds.
struct view_member {
  entity_key source;
  std::vector<value> group;
  std::vector<value>
      summed;  ///< One for each sum: a number, or null. Or the one value that it sorts by.

  static view_member decode(std::string_view stored);
  std::string encode() const;
};

/// Rows by their keys in the index's table, with their stored values. An index's row has its whole
/// key as its PartitionKey, so that it can be split anywhere. A view has a partition for each
/// group.
using derived_rows = std::map<entity_key, std::string>;

/// As `derived_rows`, where no value erases the row.
using derived_changes = std::map<entity_key, std::optional<std::string>>;

/// One index or view of one table. Immutable.
class index_shape {
 public:
  index_shape(index_record index, shard_key_rule tenant_rule);

  const index_record& index() const { return index_; }
  const index_options& definition() const { return index_.definition; }
  const shard_key_rule& tenant_rule() const { return tenant_rule_; }

  /// Whether an entity can have many rows.
  bool has_array() const;

  /// The keys of an index's rows for the entity, in order.
  std::vector<std::string> keys_of(const entity_key& key, const record& body) const;

  /// The keys that no other entity may have, if the index is unique. They are in order.
  std::vector<std::string> unique_keys_of(const entity_key& key,
                                          std::optional<std::string_view> stored) const;

  /// Whether a row's key is only the indexed values. In a unique index that is not local, that is
  /// the key of a claim, and the rows are as in any other index.
  bool has_unique_rows() const { return definition().unique && definition().local; }
  bool has_claims() const { return definition().unique && !definition().local; }

  /// `stored` is the entity's record, or empty if there is no such entity.
  derived_rows rows_of(const entity_key& key, std::optional<std::string_view> stored) const;

  /// Adds what must change when `before` becomes `after`, over any earlier change to the same rows.
  /// Returns about how much memory that takes.
  std::size_t add_difference(const entity_key& key, std::optional<std::string_view> before,
                             std::optional<std::string_view> after, derived_changes& changes) const;

  /// Whether the rows' copies have this property whenever their entities do.
  bool copies(std::string_view property) const;

 private:
  /// The encoded parts, each with the array element that it stands for, if any.
  std::map<std::string, value> encoded_parts(const entity_key& key, const record& body) const;

  derived_rows view_rows(const entity_key& key, const record& body) const;
  derived_rows index_rows(const entity_key& key, const record& body) const;

  index_record index_;
  shard_key_rule tenant_rule_;
  std::set<std::string, std::less<>> copied_;
};

/// Puts a definition in its normal form, or throws `errc::invalid_argument`.
index_record describe_index(std::string_view name, index_options definition, bool is_view);

bool have_same_definition(const index_record& a, const index_record& b);

/// The same, but for what their filters take from structs' defaults and enums.
bool are_written_alike(index_record a, index_record b);

}  // namespace tablecast
