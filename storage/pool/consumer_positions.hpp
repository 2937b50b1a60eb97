#pragma once

#include "requests.hpp"
#include "rocks/database.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>

namespace tablecast {

using positions_by_consumer = std::map<std::uint32_t, consumer_position>;

/// Adds those that a pool's database has to `latest`, where they are later.
void gather_consumer_positions(const database& data, positions_by_consumer& latest);

/// Where the consumers of feeds stood at their last writes to one pool. A position is stored in the
/// same batch as the write, so a consumer stands at the latest that any pool has. Thread-safe.
class consumer_positions {
 public:
  explicit consumer_positions(const database& data) : data_(data) {}

  /// The start of all feeds if there is none. It reads the disk.
  consumer_position find(std::uint32_t consumer) const;

  /// Adds to `changes` what stores the position. Keep the result until that write has ended; until
  /// then, another advance throws `errc::busy`. If the write has rows and may repeat earlier work,
  /// it throws `repeated_advance_error`. Without rows, it only never goes back.
  std::shared_ptr<void> advance(const consumer_advance& asked, bool has_rows, effects& changes);

 private:
  const database& data_;
  std::mutex mutex_;
  std::set<std::uint32_t> advancing_;
};

inline error repeated_advance_error() {
  return {errc::condition_failed,
          "the consumer has already passed changes of that token; read again from its position"};
}

}  // namespace tablecast
