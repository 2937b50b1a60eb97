#include "rocks/database_resources.hpp"

#include <tablecast/result.hpp>

#include "heap_trimmer.hpp"
#include "log_throttle.hpp"
#include "platform.hpp"
#include "rocks/direct_files.hpp"
#include "rocks/file_handle.hpp"
#include "rocks/rocksdb_compat.hpp"
#include "rocks/row_cache.hpp"

#include <fmt/format.h>
#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>
#include <rocksdb/write_buffer_manager.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdio>
#include <thread>

namespace tablecast {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// A scan steps over every deleted row until compaction drops it, so a file that has a long run of
/// them is compacted at once.
constexpr std::size_t deletion_run = 4096;

/// A pool's lock, its manifest, its directory twice, its commit log, RocksDB's empty log, and files
/// that a flush or a compaction has open.
constexpr std::size_t fixed_descriptors = 8;
constexpr std::size_t open_tables_min = 2;

/// The other half is for connections, and for the program that the store is part of.
std::size_t descriptor_budget() { return open_files_limit() / 2; }

/// Of the cache, for the blocks that were read more than once. One scan cannot displace those.
constexpr double reused_share = 0.8;

/// A shard has at least 8 MiB, so that a few large blocks cannot fill it.
int cache_shard_bits(std::size_t bytes) {
  return std::min(static_cast<int>(std::bit_width(bytes / (16 * mebibyte))), 6);
}

rocksdb::BlockBasedTableOptions shared_table_settings(std::shared_ptr<rocksdb::Cache> cache) {
  rocksdb::BlockBasedTableOptions files;
  files.format_version = table_format_version;
  files.block_cache = std::move(cache);
  files.cache_index_and_filter_blocks = true;
  return files;
}

/// Takes the place of RocksDB's file LOG. Debian's build aborts when it cannot write to that.
class error_logger final : public rocksdb::Logger {
 public:
  explicit error_logger(std::function<void(std::string)> sink)
      : Logger(rocksdb::ERROR_LEVEL), sink_(std::move(sink)) {}

  void Logv(const char* /*format*/, va_list /*arguments*/) override {}

  [[gnu::format(printf, 3, 0)]] void Logv(rocksdb::InfoLogLevel level, const char* format,
                                          va_list arguments) override {
    if (!sink_ || (level != rocksdb::ERROR_LEVEL && level != rocksdb::FATAL_LEVEL)) return;
    // RocksDB tries again several times a second.
    if (!throttle_.try_acquire()) return;
    std::array<char, 1024> line{};
    if (std::vsnprintf(line.data(), line.size(), format, arguments) > 0) sink_(line.data());
  }

 private:
  const std::function<void(std::string)> sink_;
  log_throttle throttle_{std::chrono::seconds(10)};
};

}  // namespace

// The write buffers are charged to the cache, so reads have their share while nothing is written.
database_resources::database_resources(std::size_t memory_bytes, settings given)
    : cache_(rocksdb::NewLRUCache(memory_bytes, cache_shard_bits(memory_bytes),
                                  /*strict_capacity_limit=*/false, reused_share)),
      write_buffers_(std::make_shared<rocksdb::WriteBufferManager>(memory_bytes / 2, cache_)),
      rows_(std::make_shared<row_cache>(cache_, write_buffers_)),
      heap_(std::make_shared<heap_trimmer>(memory_bytes)),
      logger_(std::make_shared<error_logger>(std::move(given.log_error))),
      env_(given.env != nullptr ? given.env : rocksdb::Env::Default()),
      files_(given.env != nullptr ? given.env->GetFileSystem() : direct_files()),
      is_read_only_(given.is_read_only),
      is_in_memory_(given.is_in_memory) {}

rocksdb::Options database_resources::options() const {
  rocksdb::BlockBasedTableOptions files = shared_table_settings(cache_);
  // A scan pays for each block that it enters. Gets would like them smaller, but have the row
  // cache.
  files.block_size = 16 << 10;
  // Reading ahead is a system call even for cached blocks, which a short scan is spared.
  files.num_file_reads_for_auto_readahead = 8;
  files.initial_auto_readahead_size = 8 * files.block_size;
  files.pin_l0_filter_and_index_blocks_in_cache = true;
  // Every insert looks for a key that is nearly always absent.
  files.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // With long keys, a whole index can be larger than the cache, and would be read for every seek.
  files.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  files.index_block_restart_interval = 8;
  files.partition_filters = true;

  rocksdb::Options options;
  options.env = env_;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(files));
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.write_buffer_manager = write_buffers_;
  options.write_buffer_size = write_buffer_bytes();
  options.arena_block_size = mebibyte / 8;  // Small enough for the smallest buffer.
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  options.table_properties_collector_factories = {
      rocksdb::NewCompactOnDeletionCollectorFactory(deletion_run, deletion_run * 7 / 8)};
  options.bytes_per_sync = mebibyte;
  options.max_open_files = max_open_files();
  options.table_cache_numshardbits = 1;  // Each shard may keep one more file open.
  // Opening loads only a few files, and starting threads for them costs more than it saves.
  options.max_file_opening_threads = 1;

  // Only format 1 has such a log. The default mode would silently stop at damage in it.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  options.info_log = logger_;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

rocksdb::Options database_resources::log_options(rocksdb::Options rows) const {
  rocksdb::BlockBasedTableOptions files = shared_table_settings(cache_);
  // A seek would otherwise load a block from each file that it passes.
  files.index_type = rocksdb::BlockBasedTableOptions::kBinarySearchWithFirstKey;
  files.block_size = 32 << 10;
  rows.table_factory.reset(rocksdb::NewBlockBasedTableFactory(files));
  rows.memtable_prefix_bloom_size_ratio = 0;
  // Most of it is trimmed before it leaves the first level.
  rows.compression_per_level = {rocksdb::kNoCompression, rows.compression};
  return rows;
}

// All the databases of a process share RocksDB's threads, and it starts one of each kind. A pool
// whose disk is slow would then hold up the flushes of the others.
void database_resources::set_pool_count(std::size_t pools) {
  pools_ = pools;
  constexpr std::size_t flush_threads_max = 16;
  const std::size_t cores = std::max(std::thread::hardware_concurrency(), 2U);
  env_->IncBackgroundThreadsIfNeeded(static_cast<int>(std::min(pools + 1, flush_threads_max)),
                                     rocksdb::Env::HIGH);
  env_->IncBackgroundThreadsIfNeeded(static_cast<int>(std::min(pools, cores)), rocksdb::Env::LOW);
}

std::size_t database_resources::write_buffer_bytes() const {
  const std::size_t share = write_buffers_->buffer_size() / std::max<std::size_t>(pools_, 1);
  return std::clamp(share / 2, mebibyte, 128 * mebibyte);
}

// The catalog counts as a pool. A power of two rarely changes, and each change writes a file.
int database_resources::max_open_files() const {
  const std::size_t share = std::max(descriptor_budget() / (pools_ + 1), fixed_descriptors);
  const auto tables =
      std::clamp<std::size_t>(std::bit_floor(share - fixed_descriptors), open_tables_min, 512);
  return static_cast<int>(tables) + other_open_files;
}

void database_resources::log_error(const std::string& message) const {
  rocksdb::Log(rocksdb::InfoLogLevel::ERROR_LEVEL, logger_, "%s", message.c_str());
}

void database_resources::check_room_for_pool() const {
  const std::size_t needed = (pools_ + 2) * (fixed_descriptors + open_tables_min);
  if (needed <= descriptor_budget()) return;
  throw exception(errc::limit_reached,
                  fmt::format("another pool needs a limit of {} open files, but this process has "
                              "{}; raise it with ulimit -n, or systemd's LimitNOFILE",
                              2 * needed, 2 * descriptor_budget()));
}

}  // namespace tablecast
