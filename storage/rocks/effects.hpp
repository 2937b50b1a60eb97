#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// RocksDB column families. Bookkeeping is kept apart so that it does not widen the key range of
/// every file of rows.
enum class column : std::uint8_t { system, rows, log };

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

  /// The size of the values that its changes delete, as far as that is known.
  std::size_t deleted_bytes = 0;

  bool empty() const { return erasures.empty() && changes.empty(); }

  void append(effects more) {
    std::ranges::move(more.erasures, std::back_inserter(erasures));
    std::ranges::move(more.changes, std::back_inserter(changes));
    deleted_bytes += more.deleted_bytes;
  }

  std::size_t bytes() const {
    std::size_t total = 0;
    for (const auto& [in, key, value] : changes) total += key.size() + (value ? value->size() : 0);
    return total;
  }
};

}  // namespace tablecast
