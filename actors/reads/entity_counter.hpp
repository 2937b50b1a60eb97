#pragma once

#include "protocol/node_context.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace tablecast {

/// Counts a table's first entities in each pool, and estimates the rest by their bytes. Keeping an
/// exact count would cost every write a read. Thread-safe.
class entity_counter {
 public:
  /// It reads the disk.
  statistics_by_table count(const routing_table& routes);

 private:
  struct sample {
    table_statistics found;
    std::string expiry_property;
    std::uint64_t pool_version = 0;
    time_point taken_at;
  };

  using samples_by_place = std::map<std::pair<pool_id, table_id>, sample>;

  published<samples_by_place> recent_{samples_by_place()};
};

/// Empty unless some of the table's entities will never expire because of their property's type.
std::optional<advice> advise_on_expiry(const table_record& table, const table_statistics& figures);

}  // namespace tablecast
