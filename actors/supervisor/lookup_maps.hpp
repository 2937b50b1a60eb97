#pragma once

#include "catalog.hpp"
#include "text.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// The store's lookup maps, and what they demand of ranges. Any thread may look up; changes must
/// not overlap.
class lookup_maps {
 public:
  struct contents {
    std::string name;
    std::optional<pool_id> default_pool{};
    std::map<std::string, pool_id, std::less<>> pools{};
  };

  explicit lookup_maps(catalog& records);

  /// Takes up what the catalog has.
  void reload();

  std::vector<std::string> names() const;

  /// Throws `errc::not_found`.
  contents at(std::string_view name) const;

  /// Creates the map if it is absent, and stores all the edits or none. An edit with no key sets
  /// the default. Returns the map's name as it was first spelt.
  std::string edit(std::string_view name, std::vector<lookup_entry> edits);

  /// The pool that must hold the span, given that it crosses none of the table's `boundaries`.
  std::optional<pool_id> pool_for(const table_record& table, const range_span& span) const;

  /// The PartitionKeys at which the table's ranges must start, in order.
  std::vector<std::string> boundaries(const table_record& table) const;

  /// The maps that send something to the pool.
  std::vector<std::string> maps_that_name(pool_id pool) const;

 private:
  void check_room(std::string_view name, const std::vector<lookup_entry>& edits) const;
  void remember(const std::vector<lookup_entry>& entries);

  catalog& catalog_;
  mutable std::mutex mutex_;
  std::map<std::string, contents, less_ignoring_case> maps_;
};

}  // namespace tablecast
