#include "pool/range_copy.hpp"

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace tablecast {
namespace {

std::size_t bytes_of(const row_change& row) {
  return row.key.size() + row.before.value_or("").size() + row.after.value_or("").size();
}

/// A visitor that stops after about a batch, but never between entries that share a position.
change_log::visitor for_one_batch(std::function<void(const log_entry&)> use) {
  return [use = std::move(use), bytes = std::size_t{0},
          last = datetime()](const log_entry& entry) mutable {
    if (std::exchange(last, entry.position) != entry.position && bytes >= range_copy::batch_bytes)
      return false;
    bytes += entry.stored_bytes;
    use(entry);
    return true;
  };
}

}  // namespace

range_copy::range_copy(range_span span, pool_ptr source, std::shared_ptr<change_log> log,
                       std::vector<pool_ptr> log_pools)
    : span_(std::move(span)),
      source_(std::move(source)),
      log_(std::move(log)),
      log_pools_(std::move(log_pools)),
      // Older entries may be an earlier move's, and lack the unlogged writes that came after them.
      replayed_(log_, source_->clock().last_position()) {}

// Each batch is read afresh, since replaying the log mends whatever changes meanwhile. One long
// scan would pin the source's write buffers and files for the whole move.
std::optional<effects> range_copy::next_stored() {
  effects batch;
  if (unread_rows_.low < unread_rows_.high) {
    std::size_t bytes = 0;
    source_->data().scan(
        column::rows, unread_rows_, direction::ascending, {},
        [&](std::string_view key, std::string_view stored) {
          batch.changes.push_back({column::rows, std::string(key), std::string(stored)});
          return (bytes += key.size() + stored.size()) < batch_bytes;
        });
    unread_rows_.low =
        bytes < batch_bytes ? unread_rows_.high : successor(batch.changes.back().key);
    return batch;
  }
  if (log_pools_.empty() || copied_log_ >= replayed_.position()) return std::nullopt;
  copied_log_ = log_->read(log_pools_, copied_log_, replayed_.position(),
                           for_one_batch([&](const log_entry& entry) { add_entry(entry, batch); }));
  return batch;
}

std::optional<effects> range_copy::next_logged(datetime through) {
  if (replayed_.position() >= through) return std::nullopt;
  effects batch;
  const auto replay = [&](const log_entry& entry) {
    for (const row_change& row : entry.rows) {
      if (!is_in_range(row)) continue;
      batch.changes.push_back(
          {column::rows, std::string(row.key), std::optional<std::string>(row.after)});
    }
    if (!log_pools_.empty()) add_entry(entry, batch);
  };
  replayed_.advance_to(
      log_->read({&source_, 1}, replayed_.position(), through, for_one_batch(replay)));
  return batch;
}

bool range_copy::is_in_range(const row_change& row) const {
  return keys_.low <= row.key && row.key < keys_.high;
}

void range_copy::add_entry(const log_entry& entry, effects& batch) const {
  if (std::ranges::any_of(entry.rows, [&](const row_change& row) { return is_in_range(row); }))
    add_copy(span_.shard.table, entry, batch);
}

// A large entry goes in pieces, since no message could hold it. They depend on the entry alone, so
// that a copy of it which comes with other keys is the same.
void add_copy(table_id table, const log_entry& entry, effects& batch) {
  constexpr std::size_t piece_bytes = 4 << 20;
  for (auto next = entry.rows.begin(); next != entry.rows.end();) {
    log_entry piece{entry.position, {}};
    for (std::size_t bytes = 0; next != entry.rows.end() && bytes < piece_bytes; ++next)
      bytes += bytes_of(piece.rows.emplace_back(*next));
    batch.changes.push_back(change_log::copy_of(table, piece));
  }
}

}  // namespace tablecast
