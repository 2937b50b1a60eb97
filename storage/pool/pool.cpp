#include "pool/pool.hpp"

#include "pool/pool_identity.hpp"
#include "pool/replication.hpp"
#include "wire.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

constexpr char initial_range_mark_tag = 'b';
constexpr char descriptor_tag = 'r';
constexpr char move_tag = 'm';
constexpr std::string_view clock_key = "h";

std::string key_of(const range_descriptor& range) {
  return descriptor_tag + range.span.first().key();
}

std::string key_of(const move_record& move) {
  std::string key(1, move_tag);
  append_time(key, move.epoch);
  // Two nodes can choose the same epoch.
  if (move.other_pool) key += move.range.span.first().key();
  return key;
}

std::string initial_range_mark_key(table_id table) {
  std::string key(1, initial_range_mark_tag);
  append_big_endian(key, table);
  return key;
}

effects clock_record(const clock_state& state) {
  return {{}, {{column::system, std::string(clock_key), state.encode()}}};
}

}  // namespace

pool::pool(replica_ptr stored, std::uint64_t epoch, std::shared_ptr<shared_log> log)
    : replica_(std::move(stored)),
      context_(replica_->context()),
      epoch_(epoch),
      log_(std::move(log)) {
  if (const auto record = data().get(column::system, clock_key)) {
    stored_clock_ = clock_state::decode(*record);
    clock().restore(stored_clock_);
  }
}

pool::~pool() {
  commits_.stop();
  if (end_ || log_) return;

  // Give back the unused margin, so that the next opening does not start ahead of the wall clock.
  if (clock().has_given_stamps()) {
    const effects exact = clock_record(clock().state());
    const error failure =
        capture_all<void>([&] { replica_->write({&exact}, /*sync=*/true); }).error();
    if (failure)
      context_.resources.log_error("could not store the clock as it closed: " + failure.message());
  }
}

std::vector<range_descriptor> stored_ranges_in(const database& data, const region& keys,
                                               const database::snapshot& at) {
  std::vector<range_descriptor> found;
  data.scan(column::system, {descriptor_tag + keys.low.key(), descriptor_tag + keys.high.key()},
            direction::ascending, at, [&](std::string_view /*key*/, std::string_view stored) {
              decode_into(stored, found.emplace_back());
              return true;
            });
  return found;
}

std::vector<move_record> pool::stored_moves(const database::snapshot& at) const {
  return data().system_records<move_record>(move_tag, at);
}

database::snapshot pool::take_snapshot_for_reader() {
  const database::snapshot taken = data().take_snapshot();
  ++readers_;
  return {taken.get(), [this, taken](const auto* /*released*/) {
            if (--readers_ == 0) readers_left_.notify_all();
          }};
}

future<bool> pool::wait_for_readers(time_point until, std::stop_token stop) {
  return readers_left_.wait_until(until, std::move(stop), [this] { return readers_ == 0; });
}

std::set<table_id> pool::stored_tables() const {
  std::set<table_id> tables;
  for (key_interval rest{"", end_of_keys}; rest.low < rest.high;) {
    const key_interval unread = std::exchange(rest, {});
    data().scan(column::log, unread, direction::ascending, {},
                [&](std::string_view key, std::string_view /*stored*/) {
                  const table_id table = shard_in(key).table;
                  tables.insert(table);
                  rest = {region::of_table(table).high.key().substr(0, sizeof table), end_of_keys};
                  return false;
                });
  }
  for (const range_descriptor& range : stored_ranges()) tables.insert(range.span.shard.table);
  for (const move_record& move : stored_moves()) tables.insert(move.range.span.shard.table);
  return tables;
}

std::vector<range_descriptor> pool::unclaimed_of(std::span<const placed_range> ranges) const {
  std::vector<range_descriptor> unclaimed;
  if (ranges.empty()) return unclaimed;
  const auto mark =
      data().get(column::system, initial_range_mark_key(ranges[0].span().shard.table));
  const std::uint32_t claimed_shards = mark ? decode<std::uint32_t>(*mark) : 0;
  for (const auto& [range, home] : ranges) {
    if (home == id() && range.span.shard.shard >= claimed_shards) unclaimed.push_back(range);
  }
  return unclaimed;
}

effects claim_of(std::span<const range_descriptor> initial_ranges) {
  effects claim;
  if (initial_ranges.empty()) return claim;
  for (const range_descriptor& range : initial_ranges) put_descriptor(claim, range);
  const shard_ref last = initial_ranges.back().span.shard;
  claim.changes.push_back(
      {column::system, initial_range_mark_key(last.table), encode(std::uint32_t{last.shard} + 1)});
  return claim;
}

std::optional<clock_state> pool::unstored_clock() const {
  clock_state current = context_.clock.state();
  const std::lock_guard lock(stored_clock_mutex_);
  const bool has_jumped =
      context_.clock.has_given_stamps() && current.revision != stored_clock_.revision;
  if (current.is_covered_by(stored_clock_) && !has_jumped) return std::nullopt;
  return current;
}

future<void> pool::write_anything() { return apply(identity_record(replica_->label().identity)); }

// Any write stores the clock if that is due.
future<void> pool::secure_clock() { return unstored_clock() ? write_anything() : ready_future(); }

future<void> pool::secure_position(datetime position) {
  std::unique_lock lock(stored_clock_mutex_);
  const bool is_covered = position <= stored_clock_.position;
  lock.unlock();
  return is_covered ? ready_future() : write_anything();
}

future<void> pool::confirm_leadership() { return log_ ? write_anything() : apply(); }

future<void> pool::resign() {
  const error reason(errc::moved, fmt::format("pool {} has left this node", name()));
  commits_.close(reason);
  const promise<void> drained;
  commits_.submit({{}, nullptr, 0, [this, reason, drained](const error& /*outcome*/) {
                     end_ = reason;
                     drained.set({});
                   }});
  return drained.get_future();
}

future<void> pool::apply(effects changes) {
  const promise<void> done;
  commits_.submit({std::move(changes), nullptr, 0, done});
  return done.get_future();
}

future<void> pool::apply_eventually(effects changes) {
  {
    const std::lock_guard lock(owed_mutex_);
    owed_.push_back(std::make_shared<const effects>(std::move(changes)));
  }
  return apply();
}

future<void> pool::apply_or_undo(effects changes, effects undo) {
  const result<void> applied = co_await apply(std::move(changes)).outcome();
  // If the undoing fails too, it stays owed, and the first failure is the one to report.
  if (!applied) std::ignore = co_await apply_eventually(std::move(undo)).outcome();
  applied.value();
}

future<void> pool::sync() {
  if (!has_unsynced_writes_) return ready_future();
  const promise<void> done;
  commits_.submit({{}, nullptr, 0, done, sync_need::all_before});
  return done.get_future();
}

void pool::write_group(std::span<const commit> group) {
  result<void>(end_).value();
  std::unique_lock lock(owed_mutex_);
  const auto owed = owed_;
  lock.unlock();

  std::vector<const effects*> batch;
  for (const auto& each : owed) batch.push_back(each.get());
  bool sync = !owed.empty() || group.empty();
  for (const commit& each : group) {
    if (each.sync == sync_need::all_before && has_unsynced_writes_) sync = true;
    if (each.changes.empty()) continue;
    batch.push_back(&each.changes);
    sync = sync || !each.owner || each.sync == sync_need::always ||
           (each.sync == sync_need::as_configured && context_.durability == durability::synced);
  }
  if (batch.empty() && !sync) return;

  // The stored clock runs ahead of the stamps, so that it is rarely written and can always be
  // synced. Not even a buffered write that a power cut loses can have its ETag given out again.
  std::optional<clock_state> ahead = unstored_clock();
  effects raise;
  if (ahead) {
    ahead = ahead->with_margin();
    raise = clock_record(*ahead);
    batch.push_back(&raise);
    sync = true;
  }
  if (log_) {
    write_shared(std::move(batch));
  } else {
    if (!sync) has_unsynced_writes_ = true;
    replica_->write(std::move(batch), sync);
    has_unsynced_writes_ = !sync;
  }
  if (ahead) {
    const std::lock_guard storing(stored_clock_mutex_);
    stored_clock_ = *ahead;
  }
  lock.lock();
  owed_.erase(owed_.begin(), owed_.begin() + std::ssize(owed));
}

// After a failure only the log can tell what the pool holds, which the next leader then reads.
void pool::write_shared(std::vector<const effects*> batch) {
  const auto appended = capture_all<log_offset>([&] { return log_->append(encode_record(batch)); });
  error failure = appended.error();
  if (appended) {
    failure = capture_all<void>([&] { replica_->apply(std::move(batch), *appended); }).error();
    if (!failure) return;
    failure = {errc::outcome_unknown, failure.message()};
  }
  end_ = {failure == errc::moved ? errc::moved : errc::unavailable, failure.message()};
  commits_.close(end_);
  throw exception(failure);
}

future<void> sync_pools(std::span<const pool_ptr> pools) {
  std::vector<future<void>> syncs;
  for (const pool_ptr& each : pools) syncs.push_back(each->sync());
  return when_all(syncs);
}

void put_descriptor(effects& changes, const range_descriptor& range) {
  changes.changes.push_back({column::system, key_of(range), encode(range)});
}

void erase_descriptor(effects& changes, const range_descriptor& range) {
  changes.changes.push_back({column::system, key_of(range), std::nullopt});
}

void put_move(effects& changes, const move_record& move) {
  changes.changes.push_back({column::system, key_of(move), encode(move)});
}

void erase_move(effects& changes, const move_record& move) {
  changes.changes.push_back({column::system, key_of(move), std::nullopt});
}

void erase_initial_range_mark(effects& changes, table_id table) {
  changes.changes.push_back({column::system, initial_range_mark_key(table), std::nullopt});
}

effects erasure_of(const region& erased) {
  const key_interval keys = erased.keys();
  return {{{column::rows, keys},
           {column::system, intent::keys_in(erased)},
           {column::system, {descriptor_tag + keys.low, descriptor_tag + keys.high}}},
          {}};
}

}  // namespace tablecast
