#pragma once

#include "catalog/snapshot.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {

/// Changes to the catalog that have yet to be stored. Many of them may be stored in several parts,
/// in order. So what refers to a record is put after it, and erased before it.
class catalog_edit {
 public:
  explicit catalog_edit(catalog_ptr base) : base_(std::move(base)), last_id_(base_->last_id()) {}

  /// The catalog without these changes.
  const catalog_snapshot& base() const { return *base_; }

  /// The catalog with them.
  catalog_snapshot preview() const { return base_->with({0, base_->version(), changes_}); }

  const std::vector<effects::change>& changes() const { return changes_; }

  /// For a table, an index or a pool. No id is given twice.
  std::uint32_t new_id();

  void put(const table_record& table);

  /// Records which pool each range of some new shards starts on.
  void put_initial_ranges(const std::vector<placed_range>& ranges);

  /// With its annotations and its initial ranges.
  void erase(const table_record& table);

  void put(const index_progress& progress);

  /// Erases what is left of tables and indexes that the changes so far, or earlier ones, have
  /// ended.
  void erase_orphans();

  /// Table 0 is the store. Empty text erases the annotation.
  void annotate(table_id table, std::string_view name, std::string_view text);

  void put(const pool_record& pool);

  /// With its `replica_set`.
  void erase(const pool_record& pool);

  void put(pool_id pool, const replica_set& replicas);
  void set_copies(std::uint32_t copies);

  /// An entry that has a key and no pool is erased.
  void put(const lookup_entry& entry);

  /// Takes the place of the oldest, once there are `limits::events_max`.
  void put(const event& happened);

 private:
  void add(std::string key, std::optional<std::string> value);

  catalog_ptr base_;
  std::uint32_t last_id_;
  std::vector<effects::change> changes_;
};

/// Events, the marks of terms and the progress of indexes define nothing.
bool changes_definitions(const std::vector<effects::change>& changes);

}  // namespace tablecast
