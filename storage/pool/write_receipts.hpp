#pragma once

#include "platform.hpp"
#include "requests.hpp"
#include "rocks/database.hpp"

#include <map>
#include <mutex>
#include <unordered_map>

namespace tablecast {

/// What a pool remembers of the writes that came with a `write_id`, so that it can tell a repeat.
/// A receipt is stored in the same batch as its write. Thread-safe.
class write_receipts {
 public:
  /// Reads those that are stored.
  explicit write_receipts(const database& data);

  /// The Timestamp of the request's first try, if that was made or is in the commit queue. Throws
  /// `errc::unavailable` if making it now would put it after a later write of its client.
  std::optional<datetime> find(const write_request& request) const;

  /// Adds to `changes` what stores the receipt, and what erases those of clients that have gone.
  void add(const write_request& request, datetime timestamp, effects& changes);

  /// Fills in what the first try of the request returned, which is kept only on disk. Call it once
  /// that try has left the commit queue. Throws `errc::outcome_unknown` if the receipt is gone.
  void restore_returned(const write_id& id, returned_rows& returned) const;

  /// For a write that was not made after all.
  void forget(const write_id& id);

 private:
  struct receipt {
    std::uint64_t number = 0;
    std::uint64_t partition_hash = 0;
    datetime timestamp;

    void serialize(auto& archive) { archive(number, partition_hash, timestamp); }
  };

  struct client {
    std::unordered_map<std::uint32_t, receipt> slots;
    time_point used_at = steady_now();
  };

  const database& data_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, client> clients_;
  time_point swept_at_ = steady_now();
};

}  // namespace tablecast
