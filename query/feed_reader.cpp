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

std::vector<change_group> groups_of(const log_entry& entry) {
  std::vector<change_group> groups;
  entity_key key;
  for (const row_change& row : entry.rows) {
    if (!decode_row_key(row.key, key)) continue;
    if (groups.empty() || groups.back().time != row.timestamp ||
        groups.back().partition_key != key.partition_key) {
      groups.push_back({row.timestamp, key.partition_key, {}});
      if (const transaction_id& id = row.transaction)
        groups.back().transaction_id = fmt::format("{:016x}-{:x}", id.origin, id.number);
    }
    groups.back().changes.push_back(
        {entity_if_any(key, row.before), entity_if_any(key, row.after)});
  }
  return groups;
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
                  "take a new token, or declare the consumer anew, and read the table again",
                  to_string(times.time_of(position)), table.record().name,
                  to_string(times.time_of(feed.horizon))));
}

/// Returns the position reached. The groups get tokens if `from` names a consumer.
datetime read_groups(const table_reader& table, const feed_position& from, datetime through,
                     std::size_t page_size, std::vector<change_group>& groups) {
  std::size_t changes = 0;
  std::size_t bytes = 0;
  const auto add = [&](const log_entry& entry) {
    if (changes >= page_size || bytes >= limits::page_bytes_max) return false;
    bytes += entry.stored_bytes;
    std::vector<change_group> made = groups_of(entry);
    const datetime before = entry.position - ticks(1);
    for (std::uint32_t i = before == from.place.after ? from.place.groups_passed : 0;
         i < made.size(); ++i) {
      feed_position next = from;
      next.place = i + 1 == made.size() ? feed_place{entry.position} : feed_place{before, i + 1};
      if (from.consumer != 0) made[i].token = next.to_token();
      changes += groups.emplace_back(std::move(made[i])).changes.size();
    }
    return true;
  };
  return table.store().read_log(table.table(), from.place.after, through, log_read::resolved, add);
}

/// Where the read starts, unless that is the feed's start or the present.
future<std::optional<feed_place>> stated_start(table_reader table, feed_query asked) {
  if (!asked.token.empty())
    co_return std::optional(feed_position::resume(asked.token, table.table()).place);
  if (asked.consumer.empty()) co_return std::optional<feed_place>();
  const std::vector<consumer_record> stored{consumer_of(table.record(), asked.consumer)};
  const std::vector<consumer_record> located = co_await table.store().locate_consumers(stored);
  co_return std::optional<feed_place>(located.front().position);
}

}  // namespace

future<change_page> read_feed(table_reader table, feed_query asked) {
  result<void>(check_page_size(asked.page_size)).value();
  data_source& store = table.store();
  const table_id id = table.table();

  // The cursor keeps what follows, even if the horizon moves on.
  change_log::cursor reached(table.record().log, datetime());
  feed_position from{id, {feed_of(table).horizon}};
  if (!asked.consumer.empty()) from.consumer = consumer_of(table.record(), asked.consumer).id;
  const std::optional<feed_place> stated = co_await stated_start(table, asked);
  log_end end = co_await store.end_of_log(id, /*must_sync=*/false);
  if (stated) {
    from.place = *stated;
    check_kept(table, stated->after);
  } else if (asked.from_now) {
    const datetime present = co_await store.close_log(id, end.written);
    from.place.after = std::max(from.place.after, present);
  }
  from.read_from = from.place;
  if (from.consumer != 0) from.read_id = random_number();
  const datetime start = from.place.after;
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
    if (from.place.after < end.written) {
      const datetime next = co_await store.workers.run_blocking(
          [&] { return read_groups(table, from, end.written, asked.page_size, found.groups); });
      reached.advance_to(next);
      from.place = std::max(from.place, feed_place{next});
    }
    const time_point limit =
        reached.position() < acknowledged ? std::max(until, until_acknowledged) : until;
    if (!found.groups.empty() || steady_now() >= limit) break;
    co_await store.watch_log(id, reached.position(), limit, table.stop());
    end = co_await store.end_of_log(id, /*must_sync=*/false);
  }

  // The feed may have been disabled meanwhile, and enabled again.
  if (store.map.table(id)->feed_cursor != table.record().feed_cursor) check_kept(table, start);
  found.token = from.to_token();
  co_return found;
}

}  // namespace tablecast
