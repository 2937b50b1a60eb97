#pragma once

#include "rocks/effects.hpp"
#include "rows/index_rows.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// A local index, as the writers of its table see it.
struct local_index {
  std::shared_ptr<const index_shape> shape;

  /// The stored key from which entities may still lack their rows. Empty once none does.
  std::function<std::optional<std::string>()> backfill_from;
};

/// Works out what one write does to the local indexes of its range.
class local_index_update {
 public:
  /// Gives the stored value of a key as it was before this write.
  using row_reader = std::function<std::optional<std::string>(std::string_view key)>;

  /// Whether a stored record has expired, and so has no claim to a unique key. It is asked only
  /// when two entities have the same key.
  using expiry_test = std::function<bool(std::string_view stored)>;

  local_index_update(shard_ref shard, row_reader read, expiry_test has_expired)
      : shard_(shard), read_(std::move(read)), has_expired_(std::move(has_expired)) {}

  /// Call for every entity of the write before any `add_rows`, so that entities can swap keys.
  void remove_rows(const index_shape& shape, const entity_key& key,
                   std::optional<std::string_view> stored);

  /// Fails with `errc::unique_violation`.
  error add_rows(const index_shape& shape, const entity_key& key,
                 std::optional<std::string_view> stored);

  void append_to(effects& changes) &&;

 private:
  std::string key_of(const index_shape& shape, const entity_key& owner,
                     const entity_key& row) const;

  /// The entity that has this row of a unique index, counting this write's changes so far.
  std::optional<entity_key> holder_of(const std::string& row) const;

  shard_ref shard_;
  row_reader read_;
  expiry_test has_expired_;
  std::map<std::string, std::optional<std::string>> changes_;

  /// For each row of a unique index that this update adds, the record of the entity that has it.
  std::map<std::string, std::string> claims_;
};

/// The refusal of `key`, whose unique key `holder` has.
error unique_violation(const index_shape& shape, const entity_key& key, const entity_key& holder);

}  // namespace tablecast
