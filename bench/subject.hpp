#pragma once

#include <tablecast/entity.hpp>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace tablecast::bench {

/// One operation, with all its arguments made beforehand. It checks its own result.
using call = std::function<void()>;

/// A system under test. Every write is synced, every call may come from any thread, and every
/// failure throws.
class subject {
 public:
  virtual ~subject() = default;

  /// Checks that the keys are absent, and writes them atomically.
  virtual call insert(std::span<const entity> batch) = 0;

  /// The most that `insert` takes at once.
  virtual std::size_t batch_max() const = 0;

  /// Fetches the entity's `read_property`.
  virtual call read(const entity& stored) = 0;

  /// The same, by whatever means copies least.
  virtual call read_in_place(const entity& stored) { return read(stored); }

  /// Fetches all its properties, and checks that one.
  virtual call read_whole(const entity& stored) = 0;

  /// Changes its `written_property`, and keeps the others.
  virtual call update(const entity& stored, std::string text) = 0;

  /// Fetches the `read_property` of up to `count` entities of its partition, from this one on.
  virtual call scan(const entity& first, std::size_t count) = 0;

  /// Fetches the whole of each entity whose `written_property` is below the bound.
  virtual call find_below(std::string bound, std::size_t matches) = 0;

  virtual std::size_t count() = 0;
};

inline const std::string read_property = "field3";
inline const std::string written_property = "field7";
inline const std::string balance_property = "balance";

/// Creates the system in the directory, or opens it again.
using opener = std::function<std::unique_ptr<subject>(const std::filesystem::path&)>;

opener tablecast_with_its_defaults();

/// The supervisor leaves the ranges as they are.
opener tablecast_with_ranges(std::size_t ranges);

// The peers get the keys and bytes that tablecast would store, and as much memory.
opener rocksdb_with_our_options();
opener rocksdb_with_its_defaults();
opener rocksdb_with_transactions();  ///< `TransactionDB`, with our options.
opener sqlite_with_rowids();
opener sqlite_without_rowids();
opener lmdb();

}  // namespace tablecast::bench
