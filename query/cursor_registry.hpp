#pragma once

#include <tablecast/deadline.hpp>

#include "platform.hpp"
#include "pool/key_layout.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace tablecast {

struct query_cursor;

/// Keeps the snapshots of loops between their pages, until they are closed or have not been used
/// for too long. They belong to the node and not to a connection, so they outlive a lost one.
/// Thread-safe.
class cursor_registry {
 public:
  explicit cursor_registry(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  /// Returns its number, which is never 0. Throws `errc::busy` if there are too many.
  std::uint64_t add(table_id table, std::shared_ptr<query_cursor> cursor);

  /// Starts its timeout again. Throws `errc::snapshot_expired` if it is gone.
  std::shared_ptr<query_cursor> use(table_id table, std::uint64_t number);

  void close(table_id table, std::uint64_t number);

  /// Closes those that have timed out, and those whose table no longer exists.
  void close_unwanted(const std::function<bool(table_id)>& exists);
  void close_all();

 private:
  struct entry {
    std::shared_ptr<query_cursor> cursor;
    time_point used_at;
  };
  using entries = std::map<std::pair<table_id, std::uint64_t>, entry>;

  bool has_timed_out(const entry& open) const;

  const std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  entries open_;
};

}  // namespace tablecast
