// Closing a cursor may send messages to other nodes, so none is destroyed under the lock.

#include "cursor_registry.hpp"

#include <tablecast/limits.hpp>
#include <tablecast/result.hpp>

#include <fmt/format.h>

namespace tablecast {

// A page that is being built has its own reference, and its loop is not standing still.
bool cursor_registry::has_timed_out(const entry& open) const {
  return open.cursor.use_count() == 1 && steady_now() - open.used_at > timeout_;
}

std::uint64_t cursor_registry::add(table_id table, std::shared_ptr<query_cursor> cursor) {
  // At random, so that a number from before a restart means nothing.
  const std::uint64_t number = random_number();
  const std::lock_guard lock(mutex_);
  if (open_.size() >= limits::open_loops_max) {
    throw exception(errc::busy, fmt::format("{} loops over queries are open, which is the limit",
                                            open_.size()));
  }
  open_[{table, number}] = {std::move(cursor), steady_now()};
  return number;
}

std::shared_ptr<query_cursor> cursor_registry::use(table_id table, std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  const auto found = open_.find({table, number});
  if (found == open_.end() || has_timed_out(found->second)) {
    throw exception(errc::snapshot_expired,
                    fmt::format("the loop's snapshot is gone: the loop stood still for longer than "
                                "snapshot_timeout ({} ms), or the store was reopened; start it "
                                "again, or fetch pages by token",
                                timeout_.count()));
  }
  found->second.used_at = steady_now();
  return found->second.cursor;
}

void cursor_registry::close(table_id table, std::uint64_t number) {
  entries::node_type closed;
  const std::lock_guard lock(mutex_);
  closed = open_.extract({table, number});
}

void cursor_registry::close_unwanted(const std::function<bool(table_id)>& exists) {
  entries closed;
  const std::lock_guard lock(mutex_);
  for (auto next = open_.begin(); next != open_.end();) {
    const auto each = next++;
    if (has_timed_out(each->second) || !exists(each->first.first))
      closed.insert(open_.extract(each));
  }
}

void cursor_registry::close_all() {
  close_unwanted([](table_id /*table*/) { return false; });
}

}  // namespace tablecast
