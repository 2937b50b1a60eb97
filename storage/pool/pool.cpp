#include "pool/pool.hpp"

#include "pool/pool_identity.hpp"
#include "wire.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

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

pool::pool(pool_label label, const std::filesystem::path& directory, pool_context& context,
           open_mode mode)
    : label_(std::move(label)),
      context_(context),
      data_(directory, context.resources, mode, context.durability),
      commits_(std::make_unique<commit_queue>([this](auto group) { write_group(group); },
                                              context.queued_bytes_max)) {
  // Read first, since a new pool stores the running clock, a second ahead, with its identity.
  const auto stored = data_.get(column::system, clock_key);
  check_identity(mode);
  if (stored) {
    stored_clock_ = clock_state::decode(*stored);
    clock().restore(stored_clock_);
  }
}

void pool::check_identity(open_mode mode) {
  const std::string expected = encode(label_.identity);
  const auto stored = data_.get(column::system, identity_key);
  if (!stored && mode == open_mode::create_if_missing) {
    apply(identity_record(label_.identity)).get();
  } else if (stored != expected) {
    throw exception(errc::corruption,
                    fmt::format("{} holds something other than this store's pool {}",
                                data_.directory().string(), name()));
  }
}

pool::~pool() {
  commits_.reset();
  // Give back the unused margin, so that the next opening does not start ahead of the wall clock.
  if (clock().has_given_stamps()) {
    const effects exact = clock_record(clock().state());
    const error failure =
        capture_all<void>([&] { data_.write(std::array{&exact}, /*sync=*/true); }).error();
    if (failure)
      context_.resources.log_error("could not store the clock as it closed: " + failure.message());
  }
}

std::vector<range_descriptor> pool::stored_ranges(const region& keys,
                                                  const database::snapshot& at) const {
  std::vector<range_descriptor> found;
  data_.scan(column::system, {descriptor_tag + keys.low.key(), descriptor_tag + keys.high.key()},
             direction::ascending, at, [&](std::string_view /*key*/, std::string_view stored) {
               decode_into(stored, found.emplace_back());
               return true;
             });
  return found;
}

std::vector<move_record> pool::stored_moves(const database::snapshot& at) const {
  return data_.system_records<move_record>(move_tag, at);
}

database::snapshot pool::take_snapshot_for_reader() {
  const database::snapshot taken = data_.take_snapshot();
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
    data_.scan(column::log, unread, direction::ascending, {},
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
  const auto mark = data_.get(column::system, initial_range_mark_key(ranges[0].span().shard.table));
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

future<void> pool::secure_clock() {
  // Any change stores the clock if that is due.
  return unstored_clock() ? apply(identity_record(label_.identity)) : ready_future();
}

future<void> pool::apply(effects changes) {
  const promise<void> done;
  commits_->submit({std::move(changes), nullptr, 0, done});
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
  commits_->submit({{}, nullptr, 0, done, sync_need::all_before});
  return done.get_future();
}

void pool::write_group(std::span<const commit> group) {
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
    sync = sync || !each.owner ||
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
  const effects garbage = garbage_.note(batch);
  batch.push_back(&garbage);
  if (!sync) has_unsynced_writes_ = true;
  data_.write(batch, sync);
  has_unsynced_writes_ = !sync;
  if (ahead) {
    const std::lock_guard storing(stored_clock_mutex_);
    stored_clock_ = *ahead;
  }
  lock.lock();
  owed_.erase(owed_.begin(), owed_.begin() + std::ssize(owed));
}

void pool::reclaim_space(bool is_urgent, std::atomic<bool>& cancel) {
  if (cancel || context_.resources.is_read_only()) return;
  if (data_.is_nearly_full()) data_.reclaim_all(cancel);
  const bool has_collected = garbage_.collect(is_urgent, [&](const garbage_map::area& each) {
    return !cancel && data_.reclaim(each.in, each.keys, cancel);
  });
  // Any change stores the map.
  if (has_collected) apply(identity_record(label_.identity)).get();

  constexpr auto idle_after = 5s;
  const std::uint64_t version = data_.version();
  if (std::exchange(seen_version_, version) != version) idle_at_ = steady_now() + idle_after;
  if (steady_now() >= idle_at_ && data_.settle_log()) idle_at_ = time_point::max();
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
           {column::system, {descriptor_tag + keys.low, descriptor_tag + keys.high}}},
          {}};
}

}  // namespace tablecast
