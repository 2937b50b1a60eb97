#include "database.hpp"

#include <tablecast/result.hpp>

#include "file_handle.hpp"
#include "log_check.hpp"
#include "log_guard.hpp"
#include "rocksdb_compat.hpp"
#include "rocksdb_status.hpp"
#include "table_guard.hpp"

#include <fmt/format.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/utilities/table_properties_collectors.h>
#include <rocksdb/write_buffer_manager.h>

#include <algorithm>

namespace tablecast {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// A scan steps over every deleted row until compaction drops it. So this many are reason enough to
/// flush the write buffer, and a file that has a long run of them is compacted at once.
constexpr std::uint64_t buffered_deletions_max = 32'768;
constexpr std::size_t deletion_run = 4096;

constexpr std::string_view checkpoint_folder = "checkpoint";

/// For a column in which keys are hardly ever looked up one by one.
rocksdb::ColumnFamilyOptions scanned_column(rocksdb::ColumnFamilyOptions options,
                                            const database_resources& resources, column in) {
  options.memtable_prefix_bloom_size_ratio = 0;
  options.write_buffer_size = resources.write_buffer_bytes(in, 1);
  return options;
}

/// Keeps the threads and the clock of another.
class env_with_files final : public rocksdb::EnvWrapper {
 public:
  env_with_files(Env* base, std::shared_ptr<rocksdb::FileSystem> files) : EnvWrapper(base) {
    file_system_ = std::move(files);
    system_clock_ = base->GetSystemClock();
  }
};

rocksdb::FlushOptions without_delay() {
  rocksdb::FlushOptions options;
  options.allow_write_stall = true;
  return options;
}

}  // namespace

// The write buffers are charged to the cache, so reads have their share while nothing is written.
database_resources::database_resources(std::size_t memory_bytes, rocksdb::Env* env)
    : cache_(rocksdb::NewLRUCache(memory_bytes, /*num_shard_bits=*/4)),
      write_buffers_(std::make_shared<rocksdb::WriteBufferManager>(memory_bytes / 2, cache_)),
      env_(env != nullptr ? env : rocksdb::Env::Default()) {}

rocksdb::Options database_resources::options() const {
  rocksdb::BlockBasedTableOptions files;
  files.format_version = table_format_version;
  files.block_cache = cache_;
  files.cache_index_and_filter_blocks = true;
  files.pin_l0_filter_and_index_blocks_in_cache = true;
  // Every insert looks for a key that is nearly always absent.
  files.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));

  rocksdb::Options options;
  options.env = env_;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(files));
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.write_buffer_manager = write_buffers_;
  options.write_buffer_size = write_buffer_bytes(column::rows, 1);
  // The system column rarely fills a buffer, and would otherwise keep every log file alive.
  options.max_total_wal_size = 4 * options.write_buffer_size;
  options.arena_block_size = mebibyte / 8;  // Small enough for the smallest buffer.
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  options.table_properties_collector_factories = {
      rocksdb::NewCompactOnDeletionCollectorFactory(deletion_run, deletion_run * 7 / 8)};
  options.bytes_per_sync = mebibyte;
  options.max_open_files = 512;
  // Opening loads only a few files, and starting threads for them costs more than it saves.
  options.max_file_opening_threads = 1;

  // The default mode stops at damage in mid-log, and silently drops the synced writes after it.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  options.keep_log_file_num = 3;
  options.max_log_file_size = 8 * mebibyte;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

std::size_t database_resources::write_buffer_bytes(column in, std::size_t sharers) const {
  const std::size_t share = write_buffers_->buffer_size() / sharers;
  if (in == column::system) return mebibyte;
  return std::clamp(in == column::rows ? share / 2 : share / 4, mebibyte, 128 * mebibyte);
}

database::database(std::filesystem::path directory, const database_resources& resources,
                   open_mode mode)
    : directory_(std::move(directory)), recent_rows_(resources.cache()) {
  // RocksDB would leave files in the directory before it noticed.
  if (std::error_code ignored;
      mode == open_mode::existing && !exists(directory_ / "CURRENT", ignored)) {
    throw exception(errc::corruption,
                    fmt::format("the store's files in {} are missing", directory_.string()));
  }
  create_directories_durably(directory_);
  check_log_headers(directory_);
  rocksdb::Options options = resources.options();
  const auto tables = std::make_shared<table_guard>(options.env->GetFileSystem(), directory_);
  logs_ = std::make_shared<log_guard>(tables, directory_);
  env_ = std::make_unique<env_with_files>(options.env, logs_);
  options.env = env_.get();
  options.create_if_missing = mode == open_mode::create_if_missing;
  options.create_missing_column_families = options.create_if_missing;
  const std::vector<rocksdb::ColumnFamilyDescriptor> columns = {
      {rocksdb::kDefaultColumnFamilyName, scanned_column(options, resources, column::system)},
      {"rows", options},
      {"log", scanned_column(options, resources, column::log)}};
  const auto open = [&](auto* opened) {
    return rocksdb::DB::Open(options, directory_.string(), columns, &columns_, opened);
  };
  check(open_into(db_, open), "open", directory_);
  std::error_code ignored;
  remove_all(directory_ / checkpoint_folder, ignored);  // Which a crash during a backup leaves.
}

database::~database() {
  // Leaves no log to replay, and makes buffered writes durable. If this fails, the log remains.
  db_->Flush(without_delay(), columns_).PermitUncheckedError();
  for (auto* column_handle : columns_) db_->DestroyColumnFamilyHandle(column_handle);
}

void database::destroy(const std::filesystem::path& directory,
                       const database_resources& resources) {
  check(rocksdb::DestroyDB(directory.string(), resources.options()), "delete", directory);
}

rocksdb::ColumnFamilyHandle* database::handle(column in) const {
  return columns_[static_cast<std::size_t>(in)];
}

database::snapshot database::take_snapshot() const {
  return {db_->GetSnapshot(), [db = db_.get()](const auto* taken) { db->ReleaseSnapshot(taken); }};
}

void database::read(column in, std::string_view key, const snapshot& at,
                    const row_cache::row_user& use) const {
  rocksdb::ReadOptions options;
  options.snapshot = at.get();
  rocksdb::PinnableSlice value;
  const auto status = db_->Get(options, handle(in), key, &value);
  if (status.IsNotFound()) return;
  check(status, "read", directory_);
  use(value.ToStringView());
}

void database::read_row(std::string_view key, const snapshot& at,
                        const row_cache::row_user& use) const {
  if (at) return read(column::rows, key, at, use);
  recent_rows_.read(
      key, [this, &key](const row_cache::row_user& found) { read(column::rows, key, {}, found); },
      use);
}

std::optional<std::string> database::get(column in, std::string_view key) const {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  std::string value;
  const auto status = db_->Get(options, handle(in), key, &value);
  if (status.IsNotFound()) return std::nullopt;
  check(status, "read", directory_);
  return value;
}

void database::scan(column in, const key_interval& keys, direction order, const snapshot& at,
                    const visitor& visit) const {
  const rocksdb::Slice low(keys.low);
  const rocksdb::Slice high(keys.high);
  rocksdb::ReadOptions options;
  options.snapshot = at.get();
  options.iterate_lower_bound = &low;
  options.iterate_upper_bound = &high;
  const std::unique_ptr<rocksdb::Iterator> row(db_->NewIterator(options, handle(in)));
  const bool ascending = order == direction::ascending;
  ascending ? row->SeekToFirst() : row->SeekToLast();
  while (row->Valid() && visit(row->key().ToStringView(), row->value().ToStringView())) {
    ascending ? row->Next() : row->Prev();
  }
  check(row->status(), "read", directory_);
}

void database::write(std::span<const effects* const> batch, bool sync) {
  constexpr std::size_t framing_bytes = 16;
  std::size_t bytes = 0;
  for (const effects* each : batch)
    bytes += each->bytes() + (framing_bytes * (each->changes.size() + 1));
  rocksdb::WriteBatch encoded(bytes);
  for (const effects* each : batch) {
    for (const auto& [in, keys] : each->erasures) {
      // Given reversed bounds, RocksDB applies half of the batch and then refuses all writes.
      if (keys.low >= keys.high) continue;
      check(encoded.DeleteRange(handle(in), keys.low, keys.high), "write to", directory_);
    }
    for (const auto& [in, key, value] : each->changes) {
      check(value ? encoded.Put(handle(in), key, *value) : encoded.Delete(handle(in), key),
            "write to", directory_);
    }
  }
  rocksdb::WriteOptions options;
  options.sync = sync;
  options.memtable_insert_hint_per_batch = true;

  const std::lock_guard lock(write_mutex_);
  if (is_log_torn_) leave_log_behind();
  const std::uint64_t appends_before = logs_->appends();
  const row_cache::write_guard uncached(recent_rows_, batch);
  rocksdb::Status written = db_->Write(options, &encoded);
  if (written.IsBusy()) written = rocksdb::Status::IOError(written.getState());
  is_log_torn_ = logs_->take_tear();
  if (!written.ok() && !is_log_torn_ && logs_->appends() != appends_before) {
    logs_->note_failed_sync(written);
    throw exception(errc::outcome_unknown,
                    fmt::format("cannot sync {}: {}", directory_.string(), written.ToString()));
  }
  check(written, "write to", directory_);
  if (encoded.HasDelete()) flush_if_full_of_deletions();
}

// Only a flush starts a new log, and only if it has something to flush.
void database::leave_log_behind() {
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  check(db_->Delete(unlogged, handle(column::system), ""), "write to", directory_);
  check(db_->Flush(without_delay(), columns_), "write to", directory_);
  is_log_torn_ = false;
}

void database::flush_if_full_of_deletions() {
  std::uint64_t deletions = 0;
  db_->GetIntProperty(handle(column::rows), "rocksdb.num-deletes-active-mem-table", &deletions);
  if (deletions < buffered_deletions_max) return;
  rocksdb::FlushOptions in_background = without_delay();
  in_background.wait = false;
  // A failure shows in the next write.
  db_->Flush(in_background, handle(column::rows)).PermitUncheckedError();
}

std::uint64_t database::stored_bytes(column in, const key_interval& keys) const {
  rocksdb::SizeApproximationOptions options;
  options.include_memtables = true;
  const rocksdb::Range range(keys.low, keys.high);
  std::uint64_t bytes = 0;
  check(db_->GetApproximateSizes(options, handle(in), &range, 1, &bytes), "measure", directory_);
  return bytes;
}

std::uint64_t database::version() const { return db_->GetLatestSequenceNumber(); }

void database::verify_checksums() const { check(db_->VerifyChecksum(), "read", directory_); }

std::filesystem::path database::make_checkpoint() const {
  const std::filesystem::path folder = directory_ / checkpoint_folder;
  remove_all(folder);
  create_directory(folder);
  rocksdb::Checkpoint* made = nullptr;
  check(rocksdb::Checkpoint::Create(db_.get(), &made), "checkpoint", directory_);
  check(std::unique_ptr<rocksdb::Checkpoint>(made)->CreateCheckpoint(folder / "files"),
        "checkpoint", directory_);
  return folder / "files";
}

bool database::is_behind() const {
  // Writes stop when a second buffer fills before the first is flushed, and slow at 20 files.
  constexpr int first_level_files_max = 12;
  std::uint64_t unflushed = 0;
  std::string files = "0";
  db_->GetIntProperty(handle(column::rows), "rocksdb.num-immutable-mem-table", &unflushed);
  db_->GetProperty(handle(column::rows), "rocksdb.num-files-at-level0", &files);
  return unflushed > 0 || std::stoi(files) >= first_level_files_max;
}

void database::share_write_buffers(const database_resources& resources, std::size_t sharers) {
  for (const column in : {column::rows, column::log}) {
    const std::size_t bytes = resources.write_buffer_bytes(in, sharers);
    if (db_->GetOptions(handle(in)).write_buffer_size == bytes) continue;
    // A failure costs only speed.
    db_->SetOptions(handle(in), {{"write_buffer_size", std::to_string(bytes)}})
        .PermitUncheckedError();
  }
}

void database::reclaim(const key_interval& keys, std::atomic<bool>& cancel) {
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.canceled = &cancel;
  const rocksdb::Slice low(keys.low);
  const rocksdb::Slice high(keys.high);
  // Whatever this leaves, ordinary compaction reaches later.
  db_->CompactRange(options, handle(column::rows), &low, &high).PermitUncheckedError();
}

}  // namespace tablecast
