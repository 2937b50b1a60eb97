#pragma once

#include "pool/change_log.hpp"
#include "pool/pool.hpp"

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

namespace tablecast {

/// Reads a range for another pool, a batch at a time, while the source goes on writing to it. The
/// calls read the disk, and failures are exceptions. Not thread-safe.
class range_copy {
 public:
  /// The target's own writes wait behind each batch.
  static constexpr std::size_t batch_bytes = 256 << 10;

  /// Construct it before the range's writes begin to be logged. If `log_pools` is not empty, the
  /// range's entries in their logs are copied too: the target may be, or come to be, on
  /// another node.
  range_copy(range_span span, pool_ptr source, std::shared_ptr<change_log> log,
             std::vector<pool_ptr> log_pools);

  /// The next of the rows, and then of the earlier entries. Empty at the end. Call once every write
  /// that was not logged has ended.
  std::optional<effects> next_stored();

  /// The next of the changes that have been logged since it began. Empty once it has reached
  /// `through`.
  std::optional<effects> next_logged(datetime through);

 private:
  bool is_in_range(const row_change& row) const;
  void add_entry(const log_entry& entry, effects& batch) const;

  const range_span span_;
  const key_interval keys_ = span_.extent().keys();
  const pool_ptr source_;
  const std::shared_ptr<change_log> log_;
  const std::vector<pool_ptr> log_pools_;
  change_log::cursor replayed_;
  key_interval unread_rows_ = keys_;
  datetime copied_log_;
};

/// Adds what stores another pool's entry of the table's log.
void add_copy(table_id table, const log_entry& entry, effects& batch);

}  // namespace tablecast
