#pragma once

#include <tablecast/table.hpp>

#include "bare_rocksdb.hpp"
#include "measurement.hpp"

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tablecast::bench {

/// One run of a workload on one system.
struct trial {
  /// Empty, and removed afterwards.
  std::filesystem::path directory;
  bool quick = false;

  /// How many to do of what a full run does `full` times.
  std::size_t scaled(std::size_t full) const { return quick ? full / 10 : full; }
};

/// One way to run a workload. Of a system's variants, only the fastest is reported.
struct contender {
  std::string system;
  std::string variant;

  /// Makes its data and opens its store before it starts the clock, and checks its work after.
  std::function<measurement(const trial&)> run;
};

/// Tablecast, and bare RocksDB under each of its options.
std::vector<contender> against_rocksdb(measurement (*on_tablecast)(const trial&),
                                       measurement (*on_rocksdb)(const trial&, rocksdb_options));

/// A table of one range in a store with the default options. The store closes with the table.
table open_table(const trial& given);

}  // namespace tablecast::bench
