#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {

/// How a table's partitions are spread over pools. Queries give the same answers under each.
enum class sharding : std::uint8_t {
  range = 0,   ///< Neighbouring keys stay together.
  hash = 1,    ///< Shard keys are scattered over a fixed number of shards.
  lookup = 2,  ///< An editable map says which pool holds each shard key.
};

std::string_view to_string(sharding strategy);

/// Which part of a PartitionKey is its shard key. A PartitionKey that lacks the delimiter, or is
/// shorter than the length, is its own shard key.
struct shard_key_rule {
  enum class part : std::uint8_t { whole = 0, prefix = 1, suffix = 2 };

  part taken = part::whole;

  // A prefix or suffix has one of these two.
  std::string delimiter;     ///< One character.
  std::uint32_t length = 0;  ///< In code points.

  shard_key_rule() = default;
  shard_key_rule(part which, std::string delimited_by, std::uint32_t of_length = 0)
      : taken(which), delimiter(std::move(delimited_by)), length(of_length) {}

  static shard_key_rule before_first(std::string delimiter) {
    return {part::prefix, std::move(delimiter)};
  }
  static shard_key_rule after_last(std::string delimiter) {
    return {part::suffix, std::move(delimiter)};
  }
  static shard_key_rule first(std::uint32_t length) { return {part::prefix, "", length}; }
  static shard_key_rule last(std::uint32_t length) { return {part::suffix, "", length}; }

  std::string_view shard_key_of(std::string_view partition_key) const;

  bool operator==(const shard_key_rule&) const = default;
};

/// How a new table is laid out. All but `split_points` and `pool` hold for the table's life.
struct table_options {
  tablecast::sharding sharding = sharding::range;

  /// For hash and lookup. Under lookup, each distinct suffix is a shard, up to
  /// `limits::shards_max`.
  shard_key_rule shard_key{};

  /// For hash. More shards spread more evenly, and cost a query that crosses partitions a seek
  /// each.
  std::uint32_t shards = 32;

  /// For lookup: the map's name, by default the table's. It is created, empty, if it is absent.
  std::string lookup_map{};

  /// For range: PartitionKeys at which a range starts. They are never merged away automatically.
  std::vector<std::string> split_points{};

  /// The pool on which the ranges start. By default they are dealt out over the open pools.
  std::string pool{};

  /// Has each node of a cluster keep a copy, which answers queries with `eventual`. All other reads
  /// use the table itself. The table always has a change feed.
  bool reference = false;
};

/// A pool: one RocksDB with its commit thread.
struct pool_options {
  /// Letters, digits, `-` and `_`. Case is kept, but ignored when names are compared.
  std::string name;

  /// A relative path starts at the store's directory. By default, pools/NAME.
  std::filesystem::path directory{};

  /// The bytes at which the pool is full. 0 means what its disk has room for.
  std::uint64_t capacity = 0;

  /// Whether it holds only what a lookup map sends to it.
  bool reserved = false;

  /// In a cluster, the node that hosts it: by default, the supervisor's.
  std::string node{};

  bool operator==(const pool_options&) const = default;
};

/// Points at the range that holds a PartitionKey. `shard` is needed only for a key that does not
/// itself belong to the shard that is meant, such as the `start` of a listed range.
struct range_key {
  range_key() = default;
  range_key(std::string key, std::optional<std::uint32_t> in_shard = std::nullopt)
      : partition_key(std::move(key)), shard(in_shard) {}
  range_key(const char* key) : partition_key(key) {}

  std::string partition_key;
  std::optional<std::uint32_t> shard;
};

/// An entry of a lookup map. In an edit, an empty `pool` removes the entry.
struct assignment {
  std::string shard_key;
  std::string pool;

  bool operator==(const assignment&) const = default;
};

struct lookup_map {
  std::string name;

  /// The pool for shard keys that have no entry. Empty leaves them to the supervisor.
  std::string default_pool;

  std::vector<assignment> entries;  ///< In order of key.
};

}  // namespace tablecast
