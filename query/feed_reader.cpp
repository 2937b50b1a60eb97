#include "continuation.hpp"
#include "queries.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace tablecast {
namespace {

std::optional<entity> entity_if_any(const entity_key& key, std::optional<std::string_view> stored) {
  return stored ? std::optional(entity_of(key, *stored)) : std::nullopt;
}

feed_record feed_of(const table_reader& table) {
  const auto current = table.store().map.table(table.table());
  if (current->feed) return *current->feed;
  throw exception(errc::invalid_argument,
                  fmt::format("table {} has no change feed; enable it first", current->name));
}

void check_kept(const table_reader& table, datetime position) {
  const feed_record feed = feed_of(table);
  if (position >= feed.horizon) return;
  const stamp_clock& times = table.store().clock;
  throw exception(
      errc::changes_expired,
      fmt::format("the token is from {}, but the change feed of {} now starts after {}; "
                  "take a new token, and read the table again",
                  to_string(times.time_of(position)), table.record().name,
                  to_string(times.time_of(feed.horizon))));
}

/// Returns the position reached.
datetime read_groups(const table_reader& table, datetime after, datetime through,
                     std::size_t page_size, std::vector<change_group>& groups) {
  std::size_t changes = 0;
  std::size_t bytes = 0;
  entity_key key;
  const auto add = [&](const log_entry& entry) {
    if (changes >= page_size || bytes >= limits::page_bytes_max) return false;
    bytes += entry.stored_bytes;
    for (const row_change& row : entry.rows) {
      if (!decode_row_key(row.key, key)) continue;
      if (groups.empty() || groups.back().time != row.timestamp ||
          groups.back().partition_key != key.partition_key) {
        groups.push_back({row.timestamp, key.partition_key, {}});
      }
      groups.back().changes.push_back(
          {entity_if_any(key, row.before), entity_if_any(key, row.after)});
      ++changes;
    }
    return true;
  };
  return table.store().read_log(table.table(), after, through, log_read::resolved, add);
}

}  // namespace

future<change_page> read_feed(table_reader table, feed_query asked) {
  result<void>(check_page_size(asked.page_size)).value();
  data_source& store = table.store();
  const table_id id = table.table();

  // The cursor keeps what follows, even if the horizon moves on.
  change_log::cursor reached(table.record().log, datetime());
  datetime start = feed_of(table).horizon;
  log_end end = co_await store.end_of_log(id, /*must_sync=*/false);
  if (!asked.token.empty()) {
    start = feed_position::resume(asked.token, id).after;
    check_kept(table, start);
  } else if (asked.from_now) {
    const datetime present = co_await store.close_log(id, end.written);
    start = std::max(start, present);
  }
  reached.advance_to(start);

  const time_point now = steady_now();
  const time_point until =
      std::min(deadline(asked.wait).resolve({}), now + ((table.due() - now) / 10 * 9));
  // A write that was acknowledged before the call may be behind an earlier one on a slower pool.
  const datetime acknowledged = end.written;
  const time_point until_acknowledged =
      now + std::min<deadline::clock::duration>(std::chrono::seconds(1), (table.due() - now) / 2);

  change_page found;
  while (true) {
    const datetime after = reached.position();
    if (after < end.written) {
      const datetime next = co_await store.workers.run_blocking(
          [&] { return read_groups(table, after, end.written, asked.page_size, found.groups); });
      reached.advance_to(next);
    }
    const time_point limit =
        reached.position() < acknowledged ? std::max(until, until_acknowledged) : until;
    if (!found.groups.empty() || steady_now() >= limit) break;
    co_await store.watch_log(id, reached.position(), limit, table.stop());
    end = co_await store.end_of_log(id, /*must_sync=*/false);
  }

  // The feed may have been disabled meanwhile, and enabled again.
  if (store.map.table(id)->feed_cursor != table.record().feed_cursor) check_kept(table, start);
  found.token = feed_position{id, reached.position()}.to_token();
  co_return found;
}

}  // namespace tablecast
