#include "rows/local_indexes.hpp"

#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tablecast {

error unique_violation(const index_shape& shape, const entity_key& key, const entity_key& holder) {
  return {errc::unique_violation,
          fmt::format("entity {} has the same {} as RowKey {}, and index {} is unique",
                      describe_key(key.partition_key, key.row_key),
                      fmt::join(shape.definition().on, " and "), excerpt(holder.row_key),
                      shape.index().name)};
}

std::string local_index_update::key_of(const index_shape& shape, const entity_key& owner,
                                       const entity_key& row) const {
  return local_index_prefix(shard_, owner.partition_key, shape.index().id) + row.partition_key;
}

std::optional<entity_key> local_index_update::holder_of(const std::string& row) const {
  const auto changed = changes_.find(row);
  const auto stored = changed != changes_.end() ? changed->second : read_(row);
  return stored ? std::optional(index_entry::decode(*stored).source) : std::nullopt;
}

void local_index_update::remove_rows(const index_shape& shape, const entity_key& key,
                                     std::optional<std::string_view> stored) {
  for (const auto& [row, entry] : shape.rows_of(key, stored)) {
    std::string row_key = key_of(shape, key, row);
    // The key may have passed to another entity when this one expired, or before the backfill.
    if (shape.definition().unique && holder_of(row_key) != key) continue;
    changes_[std::move(row_key)] = std::nullopt;
  }
}

error local_index_update::add_rows(const index_shape& shape, const entity_key& key,
                                   std::optional<std::string_view> stored) {
  for (auto& [row, entry] : shape.rows_of(key, stored)) {
    std::string row_key = key_of(shape, key, row);
    const auto holder = shape.definition().unique ? holder_of(row_key) : std::nullopt;
    if (holder && holder != key) {
      const auto claim = claims_.find(row_key);
      const auto held = claim != claims_.end()
                            ? std::optional(claim->second)
                            : read_(row_key_of(shard_, holder->partition_key, holder->row_key));
      const bool is_free = held && has_expired_(*held);
      if (!is_free && stored && has_expired_(*stored)) continue;
      if (!is_free) return unique_violation(shape, key, *holder);
    }
    if (shape.definition().unique && stored) claims_[row_key] = *stored;
    changes_[std::move(row_key)] = std::move(entry);
  }
  return {};
}

void local_index_update::append_to(effects& changes) && {
  for (auto& [key, stored] : changes_)
    changes.changes.push_back({column::rows, key, std::move(stored)});
}

}  // namespace tablecast
