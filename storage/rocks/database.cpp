#include "rocks/database.hpp"

#include <tablecast/result.hpp>

#include "heap_trimmer.hpp"
#include "platform.hpp"
#include "prefetch.hpp"
#include "rocks/commit_log.hpp"
#include "rocks/direct_files.hpp"
#include "rocks/file_handle.hpp"
#include "rocks/overlay_files.hpp"
#include "rocks/private_files.hpp"
#include "rocks/read_failures.hpp"
#include "rocks/record_files.hpp"
#include "rocks/rocksdb_compat.hpp"
#include "rocks/rocksdb_fork.hpp"
#include "rocks/rocksdb_status.hpp"
#include "rocks/shortage_guard.hpp"
#include "rocks/table_guard.hpp"

#include <fmt/format.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/utilities/checkpoint.h>
#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace tablecast {
namespace {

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

rocksdb::ReadOptions options_for(read_tier tier) {
  rocksdb::ReadOptions options;
  if (tier == read_tier::memory) options.read_tier = rocksdb::kBlockCacheTier;
  return options;
}

/// RocksDB also says so by finding an empty row, as if it had been asked whether the key may exist.
bool needs_disk(read_tier tier, const rocksdb::Status& status, const rocksdb::Slice& row) {
  return tier == read_tier::memory &&
         (status.IsIncomplete() || status.IsBusy() || (status.ok() && row.empty()));
}

}  // namespace

database::database(std::filesystem::path directory, const database_resources& resources,
                   open_mode mode, durability promised)
    : directory_(std::move(directory)),
      resources_(resources),
      promised_(promised),
      cached_(resources.rows()) {
  env_ = std::make_shared<env_with_files>(resources.env(), resources.is_in_memory()
                                                               ? memory_files(directory_)
                                                               : prepare_directory(mode));
  open(mode);
  try {
    if (mode != open_mode::restored) replay_log();
    if (shortages_) remove_old_checkpoints();
    measure_disk();
  } catch (...) {
    close();
    throw;
  }
  if (log_) shortages_->allow_waits(true);
}

std::shared_ptr<rocksdb::FileSystem> database::prepare_directory(open_mode mode) {
  // RocksDB would leave files in the directory before it noticed.
  if (mode != open_mode::create_if_missing && !exists_in(directory_)) {
    throw exception(errc::corruption,
                    fmt::format("the store's files in {} are missing", directory_.string()));
  }
  create_directories_durably(directory_);
  table_bytes_ = table_bytes_for(directory_);

  std::shared_ptr<rocksdb::FileSystem> files = resources_.files();
  if (resources_.is_read_only()) {
    files = overlay_on(files);
    spare_bytes_ = static_cast<std::int64_t>(resources_.write_buffer_bytes());
  } else {
    files = shortages_ = std::make_shared<shortage_guard>(std::make_shared<private_files>(files),
                                                          directory_, resources_.is_closing());
  }
  prepare_record_files(*files, directory_);
  return std::make_shared<table_guard>(files, directory_);
}

void database::open(open_mode mode) {
  rocksdb::Options rows = options();
  rows.create_if_missing = mode == open_mode::create_if_missing;
  rows.create_missing_column_families = rows.create_if_missing;
  // Its keys are hardly ever looked up one by one.
  rocksdb::ColumnFamilyOptions system = rows;
  system.memtable_prefix_bloom_size_ratio = 0;
  const std::vector<rocksdb::ColumnFamilyDescriptor> columns = {
      {rocksdb::kDefaultColumnFamilyName, system},
      {"rows", rows},
      {"log", resources_.log_options(rows)}};
  const auto open_columns = [&](auto* opened) {
    return rocksdb::DB::Open(rows, directory_.string(), columns, &columns_, opened);
  };
  rocksdb::Status opening = open_into(db_, open_columns);
  if (is_lack_of_space(opening) && exists_in(directory_)) {
    remove_old_checkpoints();
    delete_unfinished_tables(columns);
    opening = open_into(db_, open_columns);
  }
  guard_exit_after_fork();
  check(opening, "open", directory_);
}

rocksdb::Options database::options() const {
  rocksdb::Options options = resources_.options();
  options.env = env_.get();
  if (scans_drop_errors) options.statistics = std::make_shared<read_failures>();
  fit_to_disk(options);
  // The log's position is right only if the columns reach the disk together.
  options.atomic_flush = true;
  options.avoid_flush_during_shutdown = true;
  options.allow_concurrent_memtable_write = false;  // There is one writer.
  options.max_bgerror_resume_count = 0;             // `shortage_guard` waits instead.
  // On a full disk, compactions may stay behind for good. Stopping for them would block the delete
  // that makes room, and closing too. RocksDB still slows writes down.
  options.level0_stop_writes_trigger = std::numeric_limits<int>::max();
  options.listeners = {shortage_guard::make_listener()};
  // In memory, each compaction would only add to what is held.
  options.disable_auto_compactions = resources_.is_read_only();
  return options;
}

database::~database() {
  if (shortages_) shortages_->allow_waits(false);
  // This leaves nothing to replay, and makes buffered writes durable. If it fails, the log remains.
  if (log_ && flush(/*wait=*/true).ok()) trim_log(/*keeps_spares=*/false);
  close();
}

void database::close() {
  rocksdb::CancelAllBackgroundWork(db_.get(), /*wait=*/true);
  for (auto* column_handle : columns_) db_->DestroyColumnFamilyHandle(column_handle);
  resources_.rows().reserve_for_indexes(-index_bytes_);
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
  for (const std::uint64_t segment : segments_in(*resources.files(), directory))
    remove(segment_path(directory, segment), ignored);
  check(rocksdb::DestroyDB(directory.string(), resources.options()), "delete", directory);
}

rocksdb::ColumnFamilyHandle* database::handle(column in) const {
  return columns_[static_cast<std::size_t>(in)];
}

database::snapshot database::take_snapshot() const {
  return {db_->GetSnapshot(), [db = db_.get()](const auto* taken) { db->ReleaseSnapshot(taken); }};
}

shared_bytes database::read_row(std::string_view key, const snapshot& at, read_tier tier) const {
  std::optional<cached_rows::lookup> cached;
  if (shared_bytes found = at ? shared_bytes() : cached.emplace(cached_, key).find()) return found;

  if (tier == read_tier::any) resources_.heap().trim_if_needed();
  rocksdb::ReadOptions options = options_for(tier);
  options.snapshot = at.get();
  // The cache of rows takes the row, so its block is worth keeping only if many reads want it.
  constexpr unsigned misses_per_cached_block = 16;
  if (cached && tier == read_tier::any)
    options.fill_cache = ++row_cache_misses_ % misses_per_cached_block == 0;
  rocksdb::PinnableSlice row;
  const auto status = db_->Get(options, handle(column::rows), key, &row);
  if (status.IsNotFound()) return {};
  if (needs_disk(tier, status, row)) throw would_block();
  check(status, "read", directory_);
  return cached ? cached->offer(row.ToStringView()) : shared_bytes::copy_of(row.ToStringView());
}

bool database::look_up(std::span<row_lookup> lookups, read_tier tier) const {
  // This is as many as RocksDB takes at a time.
  constexpr std::size_t together = 32;
  boost::container::small_vector<row_lookup*, together> missed;
  boost::container::small_vector<rocksdb::Slice, together> keys;
  for (row_lookup& each : lookups) {
    if (each.is_done) continue;
    if (const shared_bytes found = cached_rows::lookup(cached_, each.key).find()) {
      each.row = found.bytes;
      each.is_done = true;
    } else {
      missed.push_back(&each);
      keys.emplace_back(each.key);
    }
  }
  if (missed.empty()) return true;

  boost::container::small_vector<rocksdb::PinnableSlice, 1> rows(keys.size());
  boost::container::small_vector<rocksdb::Status, 1> statuses(keys.size());
  if (keys.size() == 1) {  // That spares what a `MultiGet` sets up for a batch.
    statuses[0] = db_->Get(options_for(tier), handle(column::rows), keys[0], rows.data());
  } else {
    std::optional<page_cache_only> without_waiting;
    if (tier == read_tier::memory) without_waiting.emplace();
    db_->MultiGet(options_for(tier), handle(column::rows), keys.size(), keys.data(), rows.data(),
                  statuses.data());
  }
  for (std::size_t i = 0; i < missed.size(); ++i) {
    if (needs_disk(tier, statuses[i], rows[i])) continue;
    if (!statuses[i].IsNotFound()) {
      check(statuses[i], "read", directory_);
      missed[i]->row = rows[i].ToStringView();
    }
    missed[i]->is_done = true;
  }
  return std::ranges::all_of(missed, &row_lookup::is_done);
}

std::optional<std::string> database::get(column in, std::string_view key) const {
  std::string value;
  const auto status = db_->Get({}, handle(in), key, &value);
  if (status.IsNotFound()) return std::nullopt;
  check(status, "read", directory_);
  return value;
}

void database::scan(column in, const key_interval& keys, direction order, const snapshot& at,
                    const visitor& visit) const {
  resources_.heap().trim_if_needed();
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
      if (!has_row) return true;
      // The next row usually follows it in the same block.
      const std::string_view value = row->value().ToStringView();
      prefetch(std::to_address(value.end()), value.size());
      if (!each_row(row->key().ToStringView(), value)) return true;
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

void database::write_file(std::string_view name, std::string_view bytes) const {
  if (!shortages_) return;
  const auto write = [&] {
    const auto written =
        detail::capture<void>([&] { write_file_durably(directory_ / name, bytes); });
    if (written.error() == errc::disk_full) return rocksdb::IOStatus::NoSpace(name);
    written.value();
    return rocksdb::IOStatus::OK();
  };
  check(shortages_->attempt(directory_ / name, write), "write to", directory_);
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

bool database::has_snapshot_before(std::uint64_t version) const {
  std::uint64_t oldest = 0;
  db_->GetIntProperty("rocksdb.oldest-snapshot-sequence", &oldest);
  return oldest != 0 && oldest < version;
}

void database::verify_checksums() const { check(db_->VerifyChecksum(), "read", directory_); }

std::filesystem::path database::make_checkpoint() const {
  const std::filesystem::path folder =
      directory_ / fmt::format("{}{:08x}", checkpoint_prefix, random_number() >> 32);
  check(flush(/*wait=*/true), "checkpoint", directory_);
  check(env_->GetFileSystem()->CreateDir(folder, {}, nullptr), "checkpoint", directory_);
  rocksdb::Checkpoint* made = nullptr;
  rocksdb::Status status = rocksdb::WriteStringToFile(env_.get(), "", folder / checkpoint_marker);
  if (status.ok()) status = rocksdb::Checkpoint::Create(db_.get(), &made);
  if (status.ok()) {
    status = std::unique_ptr<rocksdb::Checkpoint>(made)->CreateCheckpoint(
        folder / "files", /*log_size_for_flush=*/UINT64_MAX);
  }
  if (std::error_code ignored; !status.ok()) remove_all(folder, ignored);
  check(status, "checkpoint", directory_);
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

bool database::is_flushing() const {
  std::uint64_t unflushed = 0;
  db_->GetIntProperty(handle(column::rows), "rocksdb.num-immutable-mem-table", &unflushed);
  return unflushed > 0;
}

bool database::is_behind() const {
  // Writes stop when a second buffer fills before the first is flushed, and slow at 20 files.
  constexpr int first_level_files_max = 12;
  std::string files = "0";
  db_->GetProperty(handle(column::rows), "rocksdb.num-files-at-level0", &files);
  return is_flushing() || std::stoi(files) >= first_level_files_max;
}

// A failure costs only speed, or descriptors.
void database::follow_budgets() {
  for (const column in : {column::system, column::rows, column::log}) {
    const std::size_t bytes = write_buffer_bytes();
    if (db_->GetOptions(handle(in)).write_buffer_size == bytes) continue;
    db_->SetOptions(handle(in), {{"write_buffer_size", std::to_string(bytes)}})
        .PermitUncheckedError();
  }
  const int files = resources_.max_open_files();
  if (db_->GetDBOptions().max_open_files == files) return;
  db_->SetDBOptions({{"max_open_files", std::to_string(files)}}).PermitUncheckedError();
}

}  // namespace tablecast
