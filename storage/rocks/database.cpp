#include "rocks/database.hpp"

#include <tablecast/result.hpp>

#include "platform.hpp"
#include "rocks/file_handle.hpp"
#include "rocks/log_check.hpp"
#include "rocks/log_guard.hpp"
#include "rocks/overlay_files.hpp"
#include "rocks/private_files.hpp"
#include "rocks/read_failures.hpp"
#include "rocks/rocksdb_compat.hpp"
#include "rocks/rocksdb_fork.hpp"
#include "rocks/rocksdb_status.hpp"
#include "rocks/shortage_guard.hpp"
#include "rocks/table_guard.hpp"

#include <fmt/format.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/utilities/checkpoint.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace tablecast {
namespace {

/// A scan steps over every deleted row until compaction drops it. So this many are reason enough to
/// flush the write buffer.
constexpr std::uint64_t buffered_deletions_max = 32'768;

/// Only a folder that has the marker was made by `make_checkpoint`.
constexpr std::string_view checkpoint_prefix = "checkpoint-";
constexpr std::string_view checkpoint_marker = "TABLECAST-CHECKPOINT";

/// Keeps the clock and the threads of another. RocksDB reaches files both through an `Env`'s file
/// system and through its own functions, so both must lead to `files`.
class env_with_files final : public rocksdb::EnvWrapper {
 public:
  env_with_files(Env& base, const std::shared_ptr<rocksdb::FileSystem>& files)
      : EnvWrapper(rocksdb::NewCompositeEnv(files)), base_(base) {
    file_system_ = files;
    system_clock_ = base.GetSystemClock();
  }

  void Schedule(void (*job)(void*), void* argument, Priority priority, void* tag,
                void (*cancel)(void*)) override {
    base_.Schedule(job, argument, priority, tag, cancel);
  }
  int UnSchedule(void* tag, Priority priority) override { return base_.UnSchedule(tag, priority); }

 private:
  Env& base_;
};

}  // namespace

database::database(std::filesystem::path directory, const database_resources& resources,
                   open_mode mode)
    : directory_(std::move(directory)), resources_(resources), recent_rows_(resources.cache()) {
  // RocksDB would leave files in the directory before it noticed.
  if (mode == open_mode::existing && !exists_in(directory_)) {
    throw exception(errc::corruption,
                    fmt::format("the store's files in {} are missing", directory_.string()));
  }
  create_directories_durably(directory_);
  check_log_headers(directory_);
  table_bytes_ = table_bytes_for(directory_);

  std::shared_ptr<rocksdb::FileSystem> files = resources.env().GetFileSystem();
  if (resources.is_read_only()) {
    files = overlay_on(files);
    spare_bytes_ = static_cast<std::int64_t>(resources.write_buffer_bytes(column::rows));
  } else {
    files = shortages_ =
        std::make_shared<shortage_guard>(std::make_shared<private_files>(files), directory_);
  }
  logs_ = std::make_shared<log_guard>(std::make_shared<table_guard>(files, directory_), directory_);
  env_ = std::make_shared<env_with_files>(resources.env(), logs_);

  rocksdb::Options rows = options();
  rows.create_if_missing = mode == open_mode::create_if_missing;
  rows.create_missing_column_families = rows.create_if_missing;
  // The keys of the other columns are hardly ever looked up one by one.
  const auto scanned = [&](column in) {
    rocksdb::ColumnFamilyOptions other = rows;
    other.memtable_prefix_bloom_size_ratio = 0;
    other.write_buffer_size = write_buffer_bytes(in);
    return other;
  };
  const std::vector<rocksdb::ColumnFamilyDescriptor> columns = {
      {rocksdb::kDefaultColumnFamilyName, scanned(column::system)},
      {"rows", rows},
      {"log", scanned(column::log)}};
  const auto open = [&](auto* opened) {
    return rocksdb::DB::Open(rows, directory_.string(), columns, &columns_, opened);
  };
  rocksdb::Status opening = open_into(db_, open);
  if (shortage_guard::is_lack_of_space(opening) && exists_in(directory_)) {
    remove_old_checkpoints();
    delete_unfinished_tables(columns);
    opening = open_into(db_, open);
  }
  guard_exit_after_fork();
  check_written(opening, "open");
  if (shortages_) remove_old_checkpoints();
  measure_disk();
}

rocksdb::Options database::options() const {
  rocksdb::Options options = resources_.options();
  options.env = env_.get();
  if (scans_drop_errors) options.statistics = std::make_shared<read_failures>();
  fit_to_disk(options);
  options.bgerror_resume_retry_interval = 200'000;
  // In memory, each compaction would only add to what is held.
  options.disable_auto_compactions = resources_.is_read_only();
  return options;
}

rocksdb::FlushOptions database::without_delay() {
  rocksdb::FlushOptions options;
  options.allow_write_stall = true;
  return options;
}

void database::check_written(const rocksdb::Status& status, std::string_view action) const {
  if (shortage_guard::is_lack_of_space(status)) {
    throw exception(
        errc::disk_full,
        fmt::format("cannot {} {}: its disk is full, and the store's reserve is used up; "
                    "free some space there",
                    action, directory_.string()));
  }
  check(status, action, directory_);
}

database::~database() {
  if (shortages_) shortages_->end_retries();
  // Leaves no log to replay, and makes buffered writes durable. If this fails, the log remains.
  db_->Flush(without_delay(), columns_).PermitUncheckedError();
  // RocksDB 7.8 never finishes closing between two retries of a flush, so wait for the last one.
  rocksdb::CancelAllBackgroundWork(db_.get(), /*wait=*/true);
  while (db_->Resume().IsBusy()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  for (auto* column_handle : columns_) db_->DestroyColumnFamilyHandle(column_handle);
}

bool database::exists_in(const std::filesystem::path& directory) {
  return exists(directory / "CURRENT");
}

void database::destroy(const std::filesystem::path& directory,
                       const database_resources& resources) {
  if (!exists(directory)) return;
  std::error_code ignored;  // RocksDB meets the same failure.
  for (const std::string_view name : {disk_reserve::file_name, owner_file})
    remove(directory / name, ignored);
  check(rocksdb::DestroyDB(directory.string(), resources.options()), "delete", directory);
}

rocksdb::ColumnFamilyHandle* database::handle(column in) const {
  return columns_[static_cast<std::size_t>(in)];
}

database::snapshot database::take_snapshot() const {
  return {db_->GetSnapshot(), [db = db_.get()](const auto* taken) { db->ReleaseSnapshot(taken); }};
}

void database::read(std::string_view key, const snapshot& at, const row_cache::row_user& use,
                    read_tier tier) const {
  rocksdb::ReadOptions options;
  options.snapshot = at.get();
  if (tier == read_tier::memory) options.read_tier = rocksdb::kBlockCacheTier;
  rocksdb::PinnableSlice value;
  const auto status = db_->Get(options, handle(column::rows), key, &value);
  if (status.IsNotFound()) return;
  if (status.IsIncomplete() && tier == read_tier::memory) throw would_block();
  check(status, "read", directory_);
  use(value.ToStringView());
}

void database::read_row(std::string_view key, const snapshot& at, const row_cache::row_user& use,
                        read_tier tier) const {
  if (at) return read(key, at, use, tier);
  const auto fetch = [&](const row_cache::row_user& found) { read(key, {}, found, tier); };
  recent_rows_.read(key, std::cref(fetch), use);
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
  std::size_t visited = 0;
  const auto walk = [&](const visitor& each_row) {
    using rocksdb::Iterator;
    const std::unique_ptr<Iterator> row(db_->NewIterator(options, handle(in)));
    const bool ascending = order == direction::ascending;
    auto step = ascending ? &Iterator::SeekToFirst : &Iterator::SeekToLast;
    while (true) {
      const std::uint64_t failures_before = read_failures::of_this_thread();
      (row.get()->*step)();
      const bool has_row = row->Valid();
      if (!has_row) check(row->status(), "read", directory_);
      if (read_failures::of_this_thread() != failures_before) return false;
      if (!has_row || !each_row(row->key().ToStringView(), row->value().ToStringView()))
        return true;
      ++visited;
      step = ascending ? &Iterator::Next : &Iterator::Prev;
    }
  };
  if (walk(visit)) return;
  // An iterator that ignores deleted ranges does not drop the error, and so names its cause. It
  // need not go much further than the first did.
  options.ignore_range_deletions = true;
  const std::size_t last = (2 * visited) + 10'000;
  walk([&](std::string_view /*key*/, std::string_view /*value*/) { return visited < last; });
  throw exception(errc::io_error,
                  fmt::format("cannot read {}: one of its files failed", directory_.string()));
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
  if (shortages_ && spare_bytes_ < static_cast<std::int64_t>(bytes)) protect_reserve(batch, bytes);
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
  check_written(written, "write to");
  if (encoded.HasDelete()) flush_if_full_of_deletions();
  if (encoded.HasDelete() || encoded.HasDeleteRange()) has_erased_ = true;

  spare_bytes_ -= static_cast<std::int64_t>(bytes);
  unmeasured_bytes_ += bytes;
  if (unmeasured_bytes_ < table_bytes_ / 8) return;
  unmeasured_bytes_ = 0;
  measure_disk();
}

void database::write_file(std::string_view name, std::string_view bytes) const {
  if (!shortages_) return;
  const auto write = [&] {
    const auto written =
        detail::capture<void>([&] { write_file_durably(directory_ / name, bytes); });
    if (written.error() == errc::disk_full) return rocksdb::IOStatus::NoSpace(name);
    written.value();
    return rocksdb::IOStatus::OK();
  };
  check_written(shortages_->attempt(write), "write to");
}

// Only a flush starts a new log, and only if it has something to flush.
void database::leave_log_behind() {
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  check_written(db_->Delete(unlogged, handle(column::system), ""), "write to");
  check_written(db_->Flush(without_delay(), columns_), "write to");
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
  const std::filesystem::path folder =
      directory_ / fmt::format("{}{:08x}", checkpoint_prefix, random_number() >> 32);
  check_written(env_->GetFileSystem()->CreateDir(folder, {}, nullptr), "checkpoint");
  rocksdb::Checkpoint* made = nullptr;
  rocksdb::Status status = rocksdb::WriteStringToFile(env_.get(), "", folder / checkpoint_marker);
  if (status.ok()) status = rocksdb::Checkpoint::Create(db_.get(), &made);
  if (status.ok())
    status = std::unique_ptr<rocksdb::Checkpoint>(made)->CreateCheckpoint(folder / "files");
  if (std::error_code ignored; !status.ok()) remove_all(folder, ignored);
  check_written(status, "checkpoint");
  return folder / "files";
}

std::shared_ptr<const rocksdb::Options> database::checkpoint_options() const {
  const auto both =
      std::make_shared<std::pair<std::shared_ptr<rocksdb::Env>, rocksdb::Options>>(env_, options());
  return {both, &both->second};
}

// A crash during a backup leaves one. What cannot be removed now is at the next opening.
void database::remove_old_checkpoints() const {
  std::error_code ignored;
  for (const std::filesystem::path& each : std::filesystem::directory_iterator(directory_)) {
    if (each.filename().string().starts_with(checkpoint_prefix) &&
        exists(each / checkpoint_marker, ignored))
      remove_all(each, ignored);
  }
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

// A failure costs only speed, or descriptors.
void database::follow_budgets() {
  for (const column in : {column::rows, column::log}) {
    const std::size_t bytes = write_buffer_bytes(in);
    if (db_->GetOptions(handle(in)).write_buffer_size == bytes) continue;
    db_->SetOptions(handle(in), {{"write_buffer_size", std::to_string(bytes)}})
        .PermitUncheckedError();
  }
  const int files = resources_.max_open_files();
  if (db_->GetDBOptions().max_open_files == files) return;
  db_->SetDBOptions({{"max_open_files", std::to_string(files)}}).PermitUncheckedError();
}

}  // namespace tablecast
