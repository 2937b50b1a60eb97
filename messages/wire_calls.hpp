#pragma once

// The Cereal forms of the arguments and results of remote calls. Peers of other releases hold these
// too. So a request gains fields by its version, and a reply only at its end.

#include <tablecast/metrics.hpp>
#include <tablecast/status.hpp>

#include "wire.hpp"

#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/tuple.hpp>

#include <chrono>
#include <tuple>

namespace tablecast {

/// Twice the longest list that any call takes.
inline constexpr std::uint64_t request_items_max =
    2 * std::max(limits::split_points_max, limits::lookup_entries_max);

/// `Arguments` is a tuple. With no timeout, the server's own applies.
template <class Arguments>
struct request_envelope {
  std::optional<std::chrono::microseconds> timeout;
  Arguments arguments;
};

template <class Arguments>
inline constexpr std::uint8_t encoding_version<request_envelope<Arguments>> = 2;

template <class Arguments>
void serialize(auto& archive, request_envelope<Arguments>& request) {
  archive(request.timeout, request.arguments);
}

/// A failure has the same bytes whatever the call, even one that the server does not know.
template <class T>
std::string encode_reply(const result<T>& outcome) {
  if constexpr (!std::is_void_v<T>) {
    if (outcome) return encode(std::tie(outcome.error(), *outcome));
  }
  return encode(outcome.error());
}

/// Throws if the bytes are malformed.
template <class T>
result<T> decode_reply(std::string_view bytes) {
  reader in(bytes);
  in.take_version(encoding_version<error>);
  error failure;
  in(failure);
  if constexpr (!std::is_void_v<T>) {
    if (!failure) {
      T sent = T();
      in(sent);
      return sent;
    }
  }
  return failure;
}

/// That of the call, or of reading the reply.
inline error error_in_reply(std::string_view bytes) {
  return detail::capture<void>([&] { return decode_reply<void>(bytes); }).error();
}

/// Serializes as text, in both directions.
void serialize_path(auto& archive, std::filesystem::path& path) {
  std::string text = path.string();
  archive(text);
  if constexpr (std::same_as<decltype(archive), reader&>) path = text;
}

// Layout.

void serialize(auto& archive, table_options& layout) {
  shard_key_rule& rule = layout.shard_key;
  archive(layout.sharding, rule.taken, rule.delimiter, rule.length, layout.shards,
          layout.lookup_map, layout.split_points, layout.pool, layout.reference);
  if (layout.sharding > sharding::lookup || rule.taken > shard_key_rule::part::suffix) {
    throw_malformed("a table has an unknown kind of sharding");
  }
}

void serialize(auto& archive, pool_options& pool) {
  archive(pool.name, pool.capacity, pool.reserved, pool.node);
  serialize_path(archive, pool.directory);
}

void serialize(auto& archive, range_key& key) { archive(key.partition_key, key.shard); }
void serialize(auto& archive, assignment& entry) { archive(entry.shard_key, entry.pool); }
void serialize(auto& archive, lookup_map& map) { archive(map.name, map.default_pool, map.entries); }

// Queries, views and the feed.

void serialize(auto& archive, query_plan& plan) {
  archive(plan.access, plan.seeks, plan.filter, plan.ranges_read, plan.ranges_total, plan.index,
          plan.reasons);
  if (has_more(archive)) archive(plan.order);
}

void serialize(auto& archive, cursor_id& id) { archive(id.number, id.node); }

template <class T>
void serialize(auto& archive, loop_page<T>& reply) {
  archive(reply.found, reply.cursor, reply.timeout);
}

void serialize(auto& archive, view_query& asked) {
  archive(asked.group, asked.tenant, asked.eventual, asked.page_size, asked.continuation);
}

void serialize(auto& archive, total& numbers) {
  archive(numbers.count, numbers.sum, numbers.whole_sum);
}
void serialize(auto& archive, view_row& row) {
  archive(row.tenant, row.group, row.count, row.totals);
}

void serialize(auto& archive, page<view_row>& found) {
  archive(found.entities, found.continuation);
  for (view_row& row : found.entities) {
    if (has_more(archive)) archive(row.min, row.max);
  }
}

void serialize(auto& archive, view_options& view) {
  archive(view.group_by, view.sum, view.where, view.per_tenant, view.may_leave_reserved_pools,
          view.min, view.max);
}

void serialize(auto& archive, consumer_options& settings) {
  archive(settings.lag_max, settings.from_now);
}

void serialize(auto& archive, consumer_info& consumer) {
  archive(consumer.name, consumer.lag_max, consumer.lag, consumer.has_expired);
}

void serialize(auto& archive, feed_query& asked) {
  archive(asked.token, asked.from_now, asked.wait, asked.page_size);
  if (has_version(archive, 2)) archive(asked.consumer);
}

void serialize(auto& archive, change& row) { archive(row.before, row.after); }

void serialize(auto& archive, change_group& group) {
  archive(group.time, group.partition_key, group.changes);
}

void serialize(auto& archive, change_page& found) {
  archive(found.groups, found.token);
  for (change_group& group : found.groups) {
    if (has_more(archive)) archive(group.token);
  }
  for (change_group& group : found.groups) {
    if (has_more(archive)) archive(group.transaction_id);
  }
}

// Reports.

void serialize(auto& archive, usage& used) {
  archive(used.stored_bytes, used.operations, used.written_bytes, used.operations_per_second,
          used.queued_bytes);
}

void serialize(auto& archive, range_info& range) {
  archive(range.shard, range.start, range.end, range.pool, range.is_pinned, range.usage);
}

void serialize(auto& archive, pool_info& pool) {
  archive(pool.name, pool.capacity, pool.is_reserved, pool.is_drained, pool.ranges, pool.usage,
          pool.node);
  serialize_path(archive, pool.directory);
}

void serialize(auto& archive, copy_info& copy) {
  archive(copy.pool, copy.node, copy.state, copy.lag_bytes, copy.problem);
}

void serialize(auto& archive, lost_range& range) {
  archive(range.table, range.shard, range.start, range.end);
}

void serialize(auto& archive, removal_options& settings) {
  archive(settings.accept_loss, settings.backup);
  serialize_path(archive, settings.restore_from);
}

void serialize(auto& archive, node_info& node) {
  archive(node.name, node.address, node.is_up, node.is_supervisor);
}

void serialize(auto& archive, table_info& table) {
  archive(table.name, table.layout, table.ranges, table.usage, table.expiry, table.feed_retention,
          table.entities, table.is_count_exact);
}

void serialize(auto& archive, index_info& index) {
  archive(index.table, index.name, index.is_view, index.definition, index.state, index.problem,
          index.backfilled_entities, index.backfilled_share, index.lag, index.backlog_bytes,
          index.stored_bytes, index.last_used);
}

void serialize(auto& archive, index_check& found) {
  archive(found.entities, found.rows, found.faults, found.examples);
}

void serialize(auto& archive, advice& given) { archive(given.kind, given.table, given.message); }

void serialize(auto& archive, backup_options& settings) { archive(settings.keep); }

void serialize(auto& archive, check_report& found) {
  archive(found.tables, found.ranges, found.entities, found.indexes, found.faults);
}

void serialize(auto& archive, call_metrics::bucket& fast) { archive(fast.at_most, fast.calls); }

void serialize(auto& archive, call_metrics& timed) {
  archive(timed.kind, timed.calls, timed.total_time, timed.latencies, timed.failures);
}

void serialize(auto& archive, problem& found) {
  archive(found.subject, found.message, found.stops_writes);
}

void serialize(auto& archive, table_metrics& table) {
  archive(table.name, table.ranges, table.stored_bytes, table.operations, table.written_bytes);
}

void serialize(auto& archive, pool_metrics& pool) {
  archive(pool.name, pool.capacity, pool.ranges, pool.stored_bytes, pool.queued_bytes);
}

void serialize(auto& archive, store_metrics& metrics) {
  archive(metrics.calls, metrics.problems, metrics.tables, metrics.pools, metrics.is_supervisor);
}

void serialize(auto& archive, store_status& status) {
  archive(status.tables, status.pools, status.advice, status.indexes, status.nodes);
  if (has_more(archive)) archive(status.copies_wanted, status.copies);
}

}  // namespace tablecast
