// How a database changes. A batch is first a record in the commit log, and RocksDB only holds the
// state that the records add up to. With each batch it stores the log's position after that record.

#include "heap_trimmer.hpp"
#include "rocks/commit_log.hpp"
#include "rocks/database.hpp"
#include "rocks/rocksdb_status.hpp"
#include "rocks/shortage_guard.hpp"

#include <rocksdb/db.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace tablecast {
namespace {

/// In the system column. It sorts before the keys of the catalog and of a pool.
constexpr std::string_view position_key = "L";

/// A scan steps over every deleted row until compaction drops it. So this many are reason enough to
/// flush the write buffers.
constexpr std::uint64_t buffered_deletions_max = 32'768;

constexpr std::uint64_t segments_in_table = 16;

std::size_t encoded_bytes_of(std::span<const effects* const> batch) {
  constexpr std::size_t framing_bytes = 16;
  std::size_t bytes = 0;
  for (const effects* each : batch)
    bytes += each->bytes() + (framing_bytes * (each->changes.size() + 1));
  return bytes;
}

}  // namespace

std::uint64_t database::segment_bytes() const {
  const std::uint64_t bytes = table_bytes_ / segments_in_table;
  return std::max(bytes - (bytes % block_bytes), commit_log::segment_bytes_min);
}

std::optional<log_position> database::flushed_position() const {
  rocksdb::ReadOptions options;
  options.read_tier = rocksdb::kPersistedTier;
  std::string stored;
  const auto status = db_->Get(options, handle(column::system), position_key, &stored);
  if (status.IsNotFound()) return std::nullopt;
  check(status, "read", directory_);
  return decode<log_position>(stored);
}

void database::replay_log() {
  rocksdb::FileSystem& files = *env_->GetFileSystem();
  const std::optional<log_position> flushed = flushed_position();
  if (!flushed) return check_no_commit_log(files, directory_);

  const log_tail tail =
      read_commit_log(files, directory_, *flushed, [&](std::string_view record, const auto& after) {
        rocksdb::WriteBatch batch{std::string(record)};
        apply(batch, after);
      });
  if (shortages_)
    log_ = std::make_unique<commit_log>(files, directory_, promised_, segment_bytes(), tail);
}

// It waits for the first write, so that a store of format 1 is marked as upgraded by then. A crash
// before the flush leaves an empty segment that nothing refers to.
void database::start_log() {
  if (!starting_log_) {
    starting_log_ = std::make_unique<commit_log>(*env_->GetFileSystem(), directory_, promised_,
                                                 segment_bytes());
  }
  rocksdb::WriteBatch empty;
  touch_columns(empty);
  apply(empty, starting_log_->end());
  check(flush(/*wait=*/true), "write to", directory_);
  log_ = std::move(starting_log_);
  shortages_->allow_waits(true);
}

// Before 8.1, a flush that RocksDB starts for a compaction or a retry leaves out a column that was
// empty a moment earlier, and could keep the position without the rows. So each batch begins by
// touching every column. These pairs cancel out in the flush.
void database::touch_columns(rocksdb::WriteBatch& batch) const {
  for (rocksdb::ColumnFamilyHandle* each : columns_) {
    check(batch.Put(each, "", ""), "write to", directory_);
    check(batch.SingleDelete(each, ""), "write to", directory_);
  }
}

// RocksDB's write buffer takes keys faster in their order. Of the changes to one key, it needs
// only the last.
std::uint64_t database::add_effects(rocksdb::WriteBatch& encoded,
                                    std::span<const effects* const> batch) const {
  std::uint64_t deletions = 0;
  std::vector<std::pair<const effects::change*, std::size_t>> unsorted;  // With their places.
  const auto add_changes = [&] {
    std::ranges::sort(unsorted, {}, [](const auto& each) {
      return std::tie(each.first->in, each.first->key, each.second);
    });
    const auto sorted = std::exchange(unsorted, {});
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      const auto& [in, key, value] = *sorted[i].first;
      if (i + 1 < sorted.size() && sorted[i + 1].first->key == key && sorted[i + 1].first->in == in)
        continue;
      check(value ? encoded.Put(handle(in), key, *value) : encoded.Delete(handle(in), key),
            "write to", directory_);
      if (!value) ++deletions;
    }
  };
  for (const effects* each : batch) {
    for (const auto& [in, keys] : each->erasures) {
      // Given reversed bounds, RocksDB applies half of the batch and then refuses all writes.
      if (keys.low >= keys.high) continue;
      add_changes();
      check(encoded.DeleteRange(handle(in), keys.low, keys.high), "write to", directory_);
    }
    for (const effects::change& changed : each->changes)
      unsorted.emplace_back(&changed, unsorted.size());
  }
  add_changes();
  return deletions;
}

void database::write(std::span<const effects* const> batch, bool sync) {
  constexpr std::size_t bookkeeping_bytes = 128;
  const std::size_t bytes = encoded_bytes_of(batch);
  rocksdb::WriteBatch encoded(bytes + bookkeeping_bytes);
  touch_columns(encoded);
  const std::uint64_t deletions = add_effects(encoded, batch);

  // While a flush waits, the write buffers could only grow until RocksDB made us wait too.
  if (shortages_) check(shortages_->shortage(), "write to", directory_);
  const std::lock_guard lock(write_mutex_);
  if (shortages_ && spare_bytes_ < static_cast<std::int64_t>(bytes)) protect_reserve(batch, bytes);
  if (shortages_ && !log_) start_log();
  const std::uint64_t segment = log_ ? log_->end().segment : 0;
  const log_position after = log_ ? log_->append(encoded.Data(), sync) : log_position();
  std::optional<cached_rows::write> uncached;
  try {
    uncached.emplace(cached_, batch);
    apply(encoded, after);
  } catch (...) {
    if (log_) log_->retract();
    throw;
  }
  uncached->refill();
  uncached.reset();

  spare_bytes_ -= static_cast<std::int64_t>(bytes);
  buffered_deletions_ += deletions;
  unbalanced_bytes_ += bytes;
  if (unbalanced_bytes_ >= 1 << 20) {
    unbalanced_bytes_ = 0;
    resources_.rows().rebalance();
    resources_.heap().trim_if_needed();
  }
  // In the page cache that costs next to nothing, so it need not wait for the writes to pause.
  if (sync && promised_ == durability::buffered) confirm_sync();
  if (log_ && log_->end().segment != segment) limit_log();
  // A failure shows in a later write.
  if (buffered_deletions_ >= buffered_deletions_max) flush(/*wait=*/false).PermitUncheckedError();
}

void database::apply(rocksdb::WriteBatch& batch, const log_position& after) {
  if (batch.HasDelete() || batch.HasDeleteRange()) has_erased_ = true;
  check(batch.Put(handle(column::system), position_key, encode(after)), "write to", directory_);

  rocksdb::WriteOptions options;
  options.disableWAL = true;
  check(db_->Write(options, &batch), "write to", directory_);
}

rocksdb::Status database::flush(bool wait) const {
  if (rocksdb::Status shortage = shortages_ ? shortages_->shortage() : rocksdb::IOStatus();
      !shortage.ok())
    return shortage;
  buffered_deletions_ = 0;
  rocksdb::FlushOptions options;
  options.wait = wait;
  options.allow_write_stall = true;
  return db_->Flush(options, columns_);
}

// Small writes take a block each, so the log can outgrow the data long before a buffer is full.
void database::limit_log() {
  trim_log(/*keeps_spares=*/spare_bytes_ > 0);
  measure_disk();
  constexpr std::uint64_t small_log_bytes = 8 << 20;
  const std::uint64_t bytes_max = std::min<std::uint64_t>(
      4 * write_buffer_bytes(), std::max(small_log_bytes, 2 * reserve_bytes_));
  // A failure shows in a later write.
  if (log_->bytes() > bytes_max && !is_flushing()) flush(/*wait=*/false).PermitUncheckedError();
}

void database::trim_log(bool keeps_spares) {
  if (!log_) return;
  const result<void> trimmed = detail::capture<void>([&] {
    if (const auto flushed = flushed_position()) log_->trim(flushed->segment);
    if (!keeps_spares) log_->delete_spare_segments();
  });
  if (!trimmed) resources_.log_error("could not trim a commit log: " + trimmed.error().message());
}

// The records are safe whatever becomes of this.
bool database::confirm_sync() {
  if (!log_) return true;
  const error failure = detail::capture<void>([&] { log_->confirm_sync(); }).error();
  if (failure) resources_.log_error("could not confirm a commit log's sync: " + failure.message());
  return !failure;
}

bool database::settle_log() {
  std::unique_lock lock(write_mutex_);
  const bool is_confirmed = confirm_sync();
  trim_log(/*keeps_spares=*/false);  // The flush may need that space.
  if (!log_ || log_->bytes() <= 2 * segment_bytes()) return is_confirmed;
  lock.unlock();
  if (!flush(/*wait=*/true).ok()) return false;  // RocksDB logs why.
  lock.lock();
  trim_log(/*keeps_spares=*/false);
  return is_confirmed;
}

}  // namespace tablecast
