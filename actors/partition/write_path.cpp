#include "partition/write_path.hpp"

#include "continuation.hpp"
#include "protocol/consumers.hpp"
#include "rows/sharding.hpp"
#include "rows/write_draft.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

namespace tablecast {
namespace {

/// With the memory of the messages, calls and queue entries that carry it.
std::size_t charge_for(const write_request& request) {
  constexpr std::size_t per_request = 1024;
  constexpr std::size_t per_row = 256;
  return request.bytes() + per_request + (per_row * request.rows.size());
}

void record_load(const served_range& range, const write_request& request) {
  range.meter->record(request.partition_key, request.rows.size(), request.bytes());
}

void refuse(const write_origin& origin, const error& failure) {
  origin.timed.end(failure.code());
  origin.caller->fail(failure);
}

consumer_record consumer_of(const range_map& map, const write_request& request) {
  const feed_position position = feed_position::parse(request.consumer_token.value());
  if (position.consumer == 0)
    throw exception(errc::invalid_continuation, "the token was not read for a consumer");
  if (const range_map::table_ptr followed = map.find_table(position.table);
      followed && followed->feed) {
    for (const consumer_record& each : followed->feed->consumers) {
      if (each.id == position.consumer) return each;
    }
  }
  const bool may_have_been_made = request.id && request.id->is_repeat;
  throw exception(may_have_been_made ? errc::outcome_unknown : errc::not_found,
                  "the token's consumer has been dropped");
}

/// A pool knows only the advances that it took itself, and the partition may have moved since an
/// earlier one. A write that the router sends again stays with its pool, which has its receipt.
bool must_ask_all_pools(const write_request& request) {
  return request.consumer_token && !request.rows.empty() && !(request.id && request.id->is_repeat);
}

std::optional<shard_id> writable_shard_of(const table_record& table,
                                          std::string_view partition_key) {
  const auto shard = shard_of(table, partition_key);
  return shard < table.shards - table.pending_shards ? shard : std::nullopt;
}

}  // namespace

write_path::write_path(const node_context& context)
    : context_(context),
      admission_(context.settings.memory_budget / 16,
                 "writes are arriving faster than the disk takes them; slow down, or raise "
                 "memory_budget") {}

range_map::table_ptr write_path::prepare(std::string_view table, write_request& request) const {
  if (context_.settings.read_only) throw exception(read_only_error());
  if (request.consumer_token) {
    std::ignore = consumer_of(context_.map, request);  // It throws if there is none.
    request.advance = feed_position::parse(*request.consumer_token).to_advance();
  }
  return context_.map.table(table);
}

void write_path::set_paused_for_backup(bool is_paused) {
  is_paused_for_backup_ = is_paused;
  if (!is_paused) backup_ended_.notify_all();
}

bool write_path::must_wait_to_advance(const write_request& request) const {
  return request.consumer_token && (must_ask_all_pools(request) || is_paused_for_backup_);
}

future<void> write_path::wait_for_backup(time_point due, std::stop_token stop) {
  const future<bool> resuming =
      backup_ended_.wait_until(due, stop, [this] { return !is_paused_for_backup_; });
  const bool has_resumed = co_await resuming;
  if (!has_resumed)
    throw exception(errc::timed_out, "the deadline passed while a backup held the write back");
}

bool write_path::try_send(std::string_view table, write_request& request,
                          const write_origin& origin) try {
  const range_map::table_ptr served = prepare(table, request);
  const std::optional<shard_id> shard = writable_shard_of(*served, request.partition_key);
  if (!shard || must_wait_to_advance(request) ||
      !std::ranges::all_of(served->live_indexes, &live_index::has_room))
    return false;
  const range_map::range_ptr range =
      context_.map.range_at({served->id, *shard}, request.partition_key);
  std::optional<admission::ticket> room = admission_.try_admit(range->account, charge_for(request));
  if (!room) return false;
  record_load(*range, request);
  deliver({served->id, *shard}, std::move(request), std::move(*room), origin);
  return true;
} catch (const std::exception&) {
  refuse(origin, current_failure());
  return true;
}

bool write_path::would_wait(std::string_view table, const write_request& request) const {
  return context_.settings.busy_wait.count() > 0 || request.consumer_token ||
         !writable_shard_of(*context_.map.table(table), request.partition_key);
}

future<void> write_path::send(std::string table, write_request request, write_origin origin) try {
  if (try_send(table, request, origin)) co_return;
  if (request.consumer_token) co_await wait_for_backup(origin.caller->due(), *origin.stop);
  if (must_ask_all_pools(request)) {
    const auto locating =
        locate_consumers(context_.nodes, context_.map, {consumer_of(context_.map, request)})
            .expiring_at(origin.caller->due())
            .cancelled_by(*origin.stop);
    const std::vector<consumer_record> located = co_await locating;
    if (request.advance.value().repeats(located.front().position))
      throw exception(repeated_advance_error());
  }
  const range_map::table_ptr served = context_.map.table(table);
  std::optional<shard_id> shard = writable_shard_of(*served, request.partition_key);
  if (!shard) {
    result<void>(refusal_by_empty_partition(request)).value();
    shard =
        co_await make_shard(served->id, request.partition_key, origin.caller->due(), *origin.stop);
  }

  const auto give_up = [&] {
    return std::min(
        {origin.caller->due(), origin.give_up, deadline(context_.settings.busy_wait).resolve({})});
  };
  if (!std::ranges::all_of(served->live_indexes, &live_index::has_room))
    co_await wait_for_index_room(served, give_up(), *origin.stop);

  const shard_ref place{served->id, *shard};
  range_map::range_ptr range = context_.map.range_at(place, request.partition_key);
  record_load(*range, request);
  // The range is let go of, since it would keep its pool from being removed.
  const auto account = std::exchange(range, nullptr)->account;
  admission::ticket room =
      co_await admission_.admit(account, charge_for(request), give_up(), *origin.stop);
  deliver(place, std::move(request), std::move(room), origin);
} catch (const std::exception&) {
  refuse(origin, current_failure());
}

void write_path::deliver(shard_ref shard, write_request request, admission::ticket room,
                         const write_origin& origin) const {
  const std::string partition_key = request.partition_key;
  const range_place place{shard, partition_key};
  auto job =
      std::make_shared<write_job>(std::move(request), std::move(room), origin.caller, origin.timed);
  const result<void> sent = detail::capture<void>([&] {
    std::unique_lock<std::mutex> turn;
    if (origin.fence != nullptr) {
      turn = std::unique_lock(origin.fence->sending);
      if (origin.connection < origin.fence->latest)
        throw exception(errc::unavailable, "the client has connected again");
    }
    send_to_actor(place, job);
  });
  if (!sent) job->answer(sent.error());
}

range_map::range_ptr write_path::find_ready_range(std::string_view table,
                                                  std::string_view partition_key) const {
  const auto served =
      detail::capture<range_map::table_ptr>([&] { return context_.map.table(table); });
  if (!served || context_.settings.read_only ||
      !std::ranges::all_of((*served)->live_indexes, &live_index::has_room))
    return nullptr;
  const std::optional<shard_id> shard = writable_shard_of(**served, partition_key);
  return shard ? context_.map.find_range({{(*served)->id, *shard}, partition_key}) : nullptr;
}

task<shard_ref> write_path::place(std::string_view table, const write_request* part, time_point due,
                                  std::stop_token stop) {
  if (context_.settings.read_only) throw exception(read_only_error());
  const range_map::table_ptr served = context_.map.table(table);
  std::optional<shard_id> shard = writable_shard_of(*served, part->partition_key);
  if (!shard) {
    result<void>(refusal_by_empty_partition(*part)).value();
    shard = co_await make_shard(served->id, part->partition_key, due, stop);
  }
  if (!std::ranges::all_of(served->live_indexes, &live_index::has_room)) {
    const time_point give_up = std::min(due, deadline(context_.settings.busy_wait).resolve({}));
    co_await wait_for_index_room(served, give_up, stop);
  }
  co_return shard_ref{served->id, *shard};
}

void write_path::send_own(const position& partition, slice_write work,
                          slice::completion done) const {
  const range_place place{partition.shard, partition.partition_key};
  if (const auto* request = std::get_if<write_request>(&work.request)) {
    if (const range_map::range_ptr range = context_.map.find_range(place))
      record_load(*range, *request);
  }
  auto job = std::make_shared<write_job>(std::move(work), std::move(done));
  const result<void> sent = detail::capture<void>([&] { send_to_actor(place, job); });
  if (!sent) job->answer(sent.error());
}

// An actor is retired only once its successor can be found.
void write_path::send_to_actor(const range_place& place, std::shared_ptr<write_job>& job) const {
  while (!inbox_at(place)->send(job)) continue;
}

std::shared_ptr<partition_inbox> write_path::inbox_at(const range_place& place) const {
  if (auto found = inboxes_.read([&](const inbox_directory& all) { return all.find(place); }))
    return found;
  context_.map.table(place.shard.table);  // Throws once it has been dropped.
  throw exception(moved_error());
}

future<shard_id> write_path::make_shard(table_id table, std::string partition_key, time_point due,
                                        std::stop_token stop) {
  messenger& nodes = context_.nodes;
  result<std::uint64_t> made = error(errc::moved, "");
  for (retry_pace pace(/*awaits_supervisor=*/true); made.error() == errc::moved;) {
    const std::string supervisor = nodes.cluster().supervisor().node;
    made = co_await nodes.ask<add_shard>(supervisor, table, partition_key)
               .expiring_at(due)
               .cancelled_by(stop)
               .outcome();
    if (made) {
      co_await nodes.ask_here<adopt_catalog>(supervisor, *made, table)
          .expiring_at(due)
          .cancelled_by(stop);
    } else if (made.error() == errc::moved ||
               (made.error() == errc::unavailable && !nodes.is_supervisor())) {
      co_await nodes.pause_before_retry(&pace, made.error());
      made = error(errc::moved, "");
    }
  }
  if (made.error() == errc::outcome_unknown || made.error() == errc::timed_out) {
    throw exception(
        steady_now() >= due ? errc::timed_out : errc::io_error,
        "the write was not made, since its shard was not ready: " + made.error().message());
  }
  made.value();
  co_return writable_shard_of(*context_.map.table(table), partition_key).value();
}

future<void> wait_for_index_room(range_map::table_ptr table, time_point until,
                                 std::stop_token stop) {
  for (const std::shared_ptr<live_index>& index : table->live_indexes) {
    // An index that hangs tells nobody, but becomes stale once it is asked after long enough.
    while (!index->has_room()) {
      if (steady_now() >= until)
        throw exception(errc::busy,
                        "writes are arriving faster than the table's indexes take them");
      const time_point next_look = std::min(until, steady_now() + std::chrono::milliseconds(50));
      co_await index->changes().wait_until(next_look, stop,
                                           [&] { return index->is_within_backlog(); });
    }
  }
}

}  // namespace tablecast
