#pragma once

#include "requests.hpp"
#include "rocks/database.hpp"

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

namespace tablecast {

/// Where the consumers of feeds stood at their last writes to one pool. A position is stored in the
/// same batch as the write, so a consumer stands at the latest that any pool has. Thread-safe.
class consumer_positions {
 public:
  explicit consumer_positions(const database& data) : data_(data) {}

  /// The start of all feeds if there is none. It reads the disk.
  feed_place find(std::uint32_t consumer) const;

  /// Adds to `changes` what stores the position. Keep the result until that write has ended; until
  /// then, another advance throws `errc::busy`. Null, and nothing is added, if the consumer has
  /// come that far already.
  std::shared_ptr<void> advance(std::uint32_t consumer, const feed_place& to, effects& changes);

 private:
  const database& data_;
  std::mutex mutex_;
  std::set<std::uint32_t> advancing_;
};

}  // namespace tablecast
