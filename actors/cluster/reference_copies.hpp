#pragma once

#include "supervisor/node.hpp"

#include <map>
#include <mutex>

namespace tablecast::cluster {

/// This node's copies of the reference tables, in a database apart from its pools.
class reference_copies {
 public:
  reference_copies(node& store, std::uint64_t cluster) : store_(store), identity_(cluster) {}

  /// Brings each copy up to date, as far as its table's nodes can be reached. Calls of these two
  /// must not overlap.
  void follow();
  void close();

  /// Any thread may call this. Null unless there is a whole copy.
  range_map::range_ptr find(table_id table) const;

 private:
  void follow(const served_table& table);
  datetime copy_afresh(const served_table& table);
  datetime replay(const served_table& table, datetime after);
  void erase(table_id table);
  void offer(table_id table, range_map::range_ptr whole);

  node& store_;
  const std::uint64_t identity_;
  pool_ptr copies_;

  mutable std::mutex mutex_;
  std::map<table_id, range_map::range_ptr> whole_;
};

}  // namespace tablecast::cluster
