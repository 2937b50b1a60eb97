#pragma once

#include "supervisor/node.hpp"

#include <memory>
#include <mutex>

namespace tablecast {

/// Puts the changed table on the map. Afterwards every write has either ended, or follows its
/// rules. Call under a reservation of the table, and `definitions`.
void serve_under_new_rules(node& store, const range_map::table_ptr& table);

/// A change to a table's record, which nothing else can change meanwhile, nor its ranges. The calls
/// block, and failures are exceptions.
class table_edit {
 public:
  table_edit(node& store, table_id id);

  /// If the change was not committed, an expiry rule that it ended goes on, and an index that was
  /// to be rebuilt takes its name back from the new one.
  ~table_edit();

  table_edit(const table_edit&) = delete;
  table_edit& operator=(const table_edit&) = delete;

  served_table& table() const { return *after_; }

  /// Gives the index a place for its rows and a first checkpoint. Until `commit` those are orphans,
  /// which the next opening erases.
  std::shared_ptr<live_index> add(index_record index);

  /// Returns the record that the index had.
  index_record remove(table_id id, bool is_dropped = false);

  void commit();

 private:
  static reservations::handle reserve(node& store, table_id id);
  table_record rows_table_for(const index_record& index) const;
  std::shared_ptr<live_index> follow(const index_record& index);

  node& store_;
  reservations::handle reserved_;
  std::unique_lock<std::mutex> lock_;
  range_map::table_ptr before_;
  std::shared_ptr<served_table> after_;
};

}  // namespace tablecast
