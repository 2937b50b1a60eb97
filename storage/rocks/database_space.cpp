// How a database keeps within its disk: the sizes of its files, its reserve, and getting space
// back.

#include "rocks/database.hpp"
#include "rocks/rocksdb_compat.hpp"
#include "rocks/rocksdb_status.hpp"
#include "rocks/shortage_guard.hpp"

#include <fmt/format.h>
#include <rocksdb/db.h>

#include <algorithm>
#include <utility>

namespace tablecast {
namespace {

/// A compaction needs room for its output while its input is still there. So on a small disk, files
/// and levels are small, and the largest compaction still fits in a reserve of an eighth of it.
constexpr std::uint64_t table_bytes_min = 512 << 10;
constexpr std::uint64_t table_bytes_max = 64 << 20;
constexpr std::uint64_t tables_in_first_level = 4;
constexpr std::uint64_t tables_in_compaction_max = 12;
constexpr std::uint64_t tables_in_reserve_max = 16;

}  // namespace

std::uint64_t database::table_bytes_for(const std::filesystem::path& directory) {
  return std::clamp<std::uint64_t>(space(directory).capacity / 8 / tables_in_reserve_max,
                                   table_bytes_min, table_bytes_max);
}

void database::fit_to_disk(rocksdb::Options& options) const {
  options.write_buffer_size = write_buffer_bytes();
  options.arena_block_size = std::min(options.arena_block_size, options.write_buffer_size / 8);
  // A compaction builds the index of a whole file in memory.
  options.target_file_size_base =
      std::min<std::uint64_t>(table_bytes_, options.write_buffer_manager->buffer_size() / 2);
  options.max_manifest_file_size = table_bytes_;
  options.max_bytes_for_level_base = tables_in_first_level * table_bytes_;
  options.max_compaction_bytes = tables_in_compaction_max * table_bytes_;
}

std::size_t database::write_buffer_bytes() const {
  const std::size_t share = resources_.write_buffer_bytes();
  return table_bytes_ < table_bytes_max ? std::min(share, table_bytes_ / 2) : share;
}

// What is written takes its size in the log, in a table file, and in the reserve.
error database::room_for(std::size_t bytes) const {
  const auto fits = [&] { return spare_bytes_ > static_cast<std::int64_t>(3 * bytes); };
  if (fits() || resources_.is_in_memory()) return {};
  if (!shortages_) return read_only_error();
  measure_disk();
  if (fits()) return {};
  refused_bytes_ = std::min<std::size_t>(bytes, table_bytes_);
  return {errc::disk_full,
          fmt::format("the disk of {} is full, apart from the store's reserve; free some space, "
                      "delete entities or drop a table",
                      directory_.string())};
}

error database::lack_of_room() const {
  measure_disk();
  return shortages_ ? room_for(refused_bytes_.exchange(0)) : error();
}

bool database::is_nearly_full() const {
  measure_disk();
  return shortages_ && std::cmp_less(spare_bytes_.load(), tables_in_reserve_max * table_bytes_);
}

// No compaction or flush writes more than the database holds.
void database::measure_disk() const {
  if (!shortages_) return;
  std::uint64_t in_files = 0;
  db_->GetAggregatedIntProperty("rocksdb.total-sst-files-size", &in_files);
  // That is their share of a file whose rows have 1 KiB.
  const auto index_bytes = static_cast<std::int64_t>(in_files / 100);
  resources_.rows().reserve_for_indexes(index_bytes - index_bytes_.exchange(index_bytes));

  const std::uint64_t in_buffers = buffered_bytes();
  // Whole steps keep the file from being resized at every look.
  constexpr std::uint64_t step = disk_reserve::bytes_min;
  const std::uint64_t wanted = step * (1 + ((in_files + in_buffers + (step / 2)) / step));
  reserve_bytes_ = std::min(wanted, tables_in_reserve_max * table_bytes_);
  spare_bytes_ = shortages_->keep_reserve(reserve_bytes_, in_buffers, /*headroom=*/table_bytes_);
}

std::uint64_t database::buffered_bytes() const {
  std::uint64_t bytes = 0;
  db_->GetAggregatedIntProperty("rocksdb.cur-size-all-mem-tables", &bytes);
  return bytes;
}

// A delete from a table with an index or a feed copies the entity into the change log. Without a
// pause for compaction, many of them would use up what reopening needs.
void database::protect_reserve(std::span<const effects* const> batch, std::size_t bytes) {
  const auto is_logged = [](const effects* each) {
    return std::ranges::count(each->changes, column::log, &effects::change::in) > 0;
  };
  const auto usable_bytes = [&] {
    measure_disk();
    return spare_bytes_ + static_cast<std::int64_t>(table_bytes_ + reserve_bytes_);
  };
  // The batch goes into the commit log and is flushed with the buffers. Reopening needs the rest.
  const auto fits = [&] {
    return std::cmp_greater(usable_bytes(),
                            (2 * bytes) + buffered_bytes() + (disk_reserve::bytes_min / 2));
  };
  const auto reclaim_now = [&] {
    std::atomic<bool> never = false;
    trim_log(/*keeps_spares=*/false);  // The flush may need that space.
    compact_all(never);
    trim_log(/*keeps_spares=*/false);
  };
  // The other three quarters are for the flush and the compaction.
  if (has_erased_ && std::cmp_greater(4 * (unreclaimed_bytes_ + bytes), usable_bytes()))
    reclaim_now();
  unreclaimed_bytes_ += bytes;
  if (std::ranges::none_of(batch, is_logged) || fits()) return;

  // Compactions that run side by side can fail for lack of the room that each has borrowed.
  constexpr int attempts = 3;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (attempt > 0) reclaim_now();
    check(db_->PauseBackgroundWork(), "write to", directory_);
    const bool fits_at_rest = fits();
    check(db_->ContinueBackgroundWork(), "write to", directory_);
    if (fits_at_rest) return;
  }
  throw exception(errc::disk_full,
                  fmt::format("the disk of {} is full, and the store's reserve is nearly used up; "
                              "free some space, or drop a table, an index or a feed",
                              directory_.string()));
}

// A flush or a compaction that a crash cut short leaves files which take up the reserve. RocksDB
// deletes them only after a recovery, for which it needs that space.
void database::delete_unfinished_tables(
    const std::vector<rocksdb::ColumnFamilyDescriptor>& columns) const {
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  std::unique_ptr<rocksdb::DB> db;
  const auto open = [&](auto* opened) {
    return rocksdb::DB::OpenForReadOnly(options(), directory_.string(), columns, &handles, opened);
  };
  check(open_into(db, open), "open", directory_);
  std::vector<rocksdb::LiveFileMetaData> live;
  db->GetLiveFilesMetaData(&live);
  for (auto* each : handles) db->DestroyColumnFamilyHandle(each);
  for (const std::filesystem::path& each : std::filesystem::directory_iterator(directory_)) {
    const auto is_it = [&](const auto& file) { return each.filename() == file.relative_filename; };
    if (each.extension() == ".sst" && std::ranges::none_of(live, is_it))
      check(env_->DeleteFile(each), "open", directory_);
  }
}

void database::reclaim_all(std::atomic<bool>& cancel) {
  settle_log();
  compact_all(cancel);
  settle_log();
  measure_disk();
}

void database::compact_all(std::atomic<bool>& cancel) {
  unreclaimed_bytes_ = 0;
  // A failure shows in the next write.
  if (has_erased_.exchange(false) || refused_bytes_ > 0)
    flush(/*wait=*/true).PermitUncheckedError();
  for (const column in : {column::log, column::rows}) {
    rocksdb::ColumnFamilyMetaData stored;
    db_->GetColumnFamilyMetaData(handle(in), &stored);
    for (const rocksdb::LevelMetaData& level : stored.levels) {
      for (const rocksdb::SstFileMetaData& file : level.files) {
        if (file.num_deletions > 0 && !cancel)
          reclaim(in, {file.smallestkey, file.largestkey}, cancel);
      }
    }
  }
}

bool database::reclaim(column in, const key_interval& keys, std::atomic<bool>& cancel) {
  if (shortages_ && !shortages_->shortage().ok()) return false;
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.canceled = &cancel;
  options.allow_write_stall = true;  // Waiting for a stall to end would ignore `cancel`.
  const rocksdb::Slice low(keys.low);
  const rocksdb::Slice high(keys.high);
  // Whatever this leaves, ordinary compaction reaches later.
  const bool is_done = db_->CompactRange(options, handle(in), &low, &high).ok();
  measure_disk();
  return is_done;
}

}  // namespace tablecast
