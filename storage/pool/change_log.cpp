#include "pool/change_log.hpp"

#include "wire.hpp"

#include <xxhash.h>

#include <algorithm>
#include <deque>

namespace tablecast {

namespace {

std::string entry_key(table_id table, datetime stamp) {
  std::string key;
  append_big_endian(key, table);
  append_time(key, stamp);
  return key;
}

/// One pool's entries at one moment, read a little ahead.
class pool_entries {
 public:
  pool_entries(const pool& source, key_interval keys)
      : source_(source), snapshot_(source.data().take_snapshot()), unread_(std::move(keys)) {}

  /// Null at the end.
  std::pair<std::string, std::string>* first() {
    if (ahead_.empty() && has_more_) refill();
    return ahead_.empty() ? nullptr : &ahead_.front();
  }

  void pop() { ahead_.pop_front(); }

 private:
  void refill() {
    constexpr std::size_t ahead_bytes = 128 << 10;
    std::size_t bytes = 0;
    source_.data().scan(column::log, unread_, direction::ascending, snapshot_,
                        [&](std::string_view key, std::string_view stored) {
                          ahead_.emplace_back(key, stored);
                          bytes += stored.size();
                          return bytes < ahead_bytes;
                        });
    has_more_ = bytes >= ahead_bytes;
    if (has_more_) unread_.low = successor(ahead_.back().first);
  }

  const pool& source_;
  database::snapshot snapshot_;
  key_interval unread_;
  std::deque<std::pair<std::string, std::string>> ahead_;
  bool has_more_ = true;
};

}  // namespace

change_log::cursor::cursor(std::shared_ptr<change_log> log, datetime after) : log_(std::move(log)) {
  const std::lock_guard lock(log_->mutex_);
  place_ = log_->cursors_.insert(after);
}

change_log::cursor::~cursor() {
  const std::lock_guard lock(log_->mutex_);
  log_->cursors_.erase(place_);
}

void change_log::cursor::advance_to(datetime after) {
  const std::lock_guard lock(log_->mutex_);
  log_->cursors_.erase(std::exchange(place_, log_->cursors_.insert(after)));
}

write_stamp change_log::begin_write() {
  const std::lock_guard lock(mutex_);
  const write_stamp stamp = clock_.next_stamp();
  in_flight_.insert(in_flight_.end(), stamp.position);
  return stamp;
}

void change_log::end_write(datetime stamp, pool_id home, const error& outcome) {
  const std::lock_guard lock(mutex_);
  in_flight_.erase(stamp);
  if (outcome == errc::outcome_unknown) {
    datetime& first = in_doubt_.try_emplace(home, stamp).first->second;
    first = std::min(first, stamp);
  } else if (!outcome) {
    // RocksDB writes again only after it has left the log with the failed batch behind.
    in_doubt_.erase(home);
    last_written_ = std::max(last_written_, stamp);
  }
  changes_.notify_all();
}

std::vector<pool_id> change_log::pools_in_doubt() const {
  const std::lock_guard lock(mutex_);
  std::vector<pool_id> pools;
  for (const auto& [home, stamp] : in_doubt_) pools.push_back(home);
  return pools;
}

void change_log::note_recovered(pool_id home) {
  const std::lock_guard lock(mutex_);
  in_doubt_.erase(home);
  changes_.notify_all();
}

future<void> change_log::watch(datetime position) {
  const std::lock_guard lock(mutex_);
  return resolved_locked() > position ? ready_future() : changes_.next_change();
}

datetime change_log::last_written() const {
  const std::lock_guard lock(mutex_);
  return last_written_;
}

datetime change_log::last_begun() const {
  const std::lock_guard lock(mutex_);
  return in_flight_.empty() ? last_written_ : std::max(last_written_, *in_flight_.rbegin());
}

void change_log::mark() { close_through(clock_.next_position()); }

void change_log::close_through(datetime position) {
  const std::lock_guard lock(mutex_);
  if (position <= last_written_) return;
  clock_.skip_past(position);
  last_written_ = position;
  changes_.notify_all();
}

std::optional<datetime> change_log::last_entry(std::span<const pool_ptr> pools,
                                               datetime through) const {
  std::optional<datetime> last;
  for (const pool_ptr& each : pools) {
    each->data().scan(column::log, keys_of(table_, {}, through), direction::descending, {},
                      [&](std::string_view /*key*/, std::string_view stored) {
                        last =
                            std::max(last.value_or(datetime()), decode<log_entry>(stored).position);
                        return false;
                      });
  }
  return last;
}

effects::change change_log::stored_form(const log_entry& entry) {
  constexpr std::size_t framing_bytes = 16;
  std::size_t bytes = 2 * framing_bytes;
  for (const auto& [key, before, after, timestamp, transaction] : entry.rows) {
    bytes += framing_bytes + key.size() + before.value_or("").size() + after.value_or("").size();
  }
  std::string stored = encode(entry, bytes);
  written_bytes_ += stored.size();
  return {column::log, entry_key(table_, entry.position), std::move(stored)};
}

datetime change_log::resolved() const {
  const std::lock_guard lock(mutex_);
  return resolved_locked();
}

// It never passes a stamp that was written, and so stays below a stored position: no clock
// step and restart can put a new entry behind it.
datetime change_log::resolved_locked() const {
  datetime position = last_written_;
  if (!in_flight_.empty()) position = std::min(position, *in_flight_.begin() - ticks(1));
  for (const auto& [home, stamp] : in_doubt_) position = std::min(position, stamp - ticks(1));
  return position;
}

void change_log::read_stored(std::span<const pool_ptr> pools, datetime after, datetime through,
                             const std::function<bool(datetime, std::string&)>& visit) const {
  if (through <= after) return;
  std::deque<pool_entries> sources;
  std::vector<pool_entries*> unfinished;
  for (const pool_ptr& each : pools)
    unfinished.push_back(&sources.emplace_back(*each, keys_of(table_, after, through)));

  while (true) {
    std::erase_if(unfinished, [](pool_entries* each) { return each->first() == nullptr; });
    if (unfinished.empty()) return;
    pool_entries& next = *std::ranges::min(
        unfinished, {},
        [](pool_entries* each) -> std::string_view { return each->first()->first; });
    if (!visit(position_of(next.first()->second), next.first()->second)) return;
    next.pop();
  }
}

datetime change_log::read(std::span<const pool_ptr> pools, datetime after, datetime through,
                          const visitor& visit) const {
  datetime reached = std::max(after, through);
  log_entry entry;
  read_stored(pools, after, through, [&](datetime position, const std::string& stored) {
    decode_into(stored, entry);
    entry.stored_bytes = stored.size();
    if (visit(entry)) return true;
    reached = position - ticks(1);
    return false;
  });
  return reached;
}

datetime change_log::position_of(std::string_view stored) {
  reader in(stored);
  in.take_version(encoding_version<log_entry>);
  datetime position;
  in(position);
  return position;
}

datetime change_log::unneeded_through() const {
  const std::lock_guard lock(mutex_);
  return cursors_.empty() ? resolved_locked() : std::min(resolved_locked(), *cursors_.begin());
}

// Starting at the first entry keeps the tombstones from overlapping, which would slow reads.
effects change_log::erasure_in(const pool& home, datetime through) const {
  effects erasure;
  const key_interval keys{keys_of(table_).low, keys_of(table_, {}, through).high};
  home.data().scan(column::log, keys, direction::ascending, {},
                   [&](std::string_view first, std::string_view /*stored*/) {
                     erasure.erasures.push_back({column::log, {std::string(first), keys.high}});
                     return false;
                   });
  return erasure;
}

effects::change change_log::copy_of(table_id table, const log_entry& entry) {
  const std::string_view first_row = entry.rows.front().key;
  std::string key = entry_key(table, entry.position);
  append_big_endian(key, std::uint64_t{XXH64(first_row.data(), first_row.size(), 0)});
  return {column::log, std::move(key), encode(entry)};
}

key_interval change_log::keys_of(table_id table, datetime after, datetime through) {
  return {entry_key(table, after + ticks(1)), entry_key(table, through + ticks(1))};
}

}  // namespace tablecast
