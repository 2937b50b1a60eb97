#pragma once

#include <rocksdb/statistics.h>

#include <cstdint>

namespace tablecast {

/// Counts, for each thread, the table files that RocksDB could not open and the blocks that it
/// could not load. A scan under RocksDB 7.8 drops such an error if it comes at the start of a file,
/// and goes on without the rest of that level. Only the statistics show it.
class read_failures final : public rocksdb::Statistics {
 public:
  read_failures() { set_stats_level(rocksdb::kExceptHistogramOrTimers); }

  /// A step of an iterator that fills the cache has failed if this has risen meanwhile. Other reads
  /// raise it without cause.
  static std::uint64_t of_this_thread() { return count(); }

  // A block that is not in the cache is added to it, unless it is unreadable or damaged.
  void recordTick(std::uint32_t ticker, std::uint64_t events) override {
    if (ticker == rocksdb::NO_FILE_ERRORS || ticker == rocksdb::BLOCK_CACHE_MISS) count() += events;
    if (ticker == rocksdb::BLOCK_CACHE_ADD) count() -= events;
  }

  const char* Name() const override { return "tablecast-read-failures"; }
  std::uint64_t getTickerCount(std::uint32_t /*ticker*/) const override { return 0; }
  std::uint64_t getAndResetTickerCount(std::uint32_t /*ticker*/) override { return 0; }
  void setTickerCount(std::uint32_t /*ticker*/, std::uint64_t /*events*/) override {}
  void recordInHistogram(std::uint32_t /*type*/, std::uint64_t /*value*/) override {}
  void histogramData(std::uint32_t /*type*/, rocksdb::HistogramData* /*data*/) const override {}

 private:
  static std::uint64_t& count() {
    static thread_local std::uint64_t failures = 0;
    return failures;
  }
};

}  // namespace tablecast
