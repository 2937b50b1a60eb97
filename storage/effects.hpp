#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// RocksDB column families. Bookkeeping is kept apart so that it does not widen the key range of
/// every file of rows.
enum class column : std::uint8_t { system, rows };

/// From `low` up to, but not including, `high`.
struct key_interval {
  std::string low;
  std::string high;
};

/// Finished changes to a database: nothing is left to check or compute. Applied atomically, the
/// erased intervals first.
struct effects {
  struct erasure {
    column in;
    key_interval keys;
  };

  struct change {
    column in;
    std::string key;
    std::optional<std::string> value;  ///< Empty erases the key.
  };

  std::vector<erasure> erasures;
  std::vector<change> changes;

  bool empty() const { return erasures.empty() && changes.empty(); }

  std::size_t bytes() const {
    std::size_t total = 0;
    for (const auto& [in, key, value] : changes) total += key.size() + (value ? value->size() : 0);
    return total;
  }
};

}  // namespace tablecast
