#pragma once

// What the catalog holds, besides the records of tables.

#include <tablecast/layout.hpp>

#include "pool/range.hpp"
#include "rocks/effects.hpp"
#include "wire.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

struct pool_record {
  pool_id id = 0;
  pool_options settings;
  /// Also stored in the pool, so that no other pool's directory can pass for it.
  std::uint64_t identity = 0;
  bool ready = false;  ///< False until its database exists, and once it is being removed.
  bool is_drained = false;

  /// Whether the supervisor may put any range here.
  bool is_open() const { return ready && !is_drained && !settings.reserved; }
  bool is_being_removed() const { return !ready && is_drained; }
};

void serialize(auto& archive, pool_record& pool) {
  std::string directory = pool.settings.directory.string();
  archive(pool.id, pool.settings.name, directory, pool.settings.capacity, pool.settings.reserved,
          pool.identity, pool.ready, pool.is_drained, pool.settings.node);
  if constexpr (std::same_as<decltype(archive), reader&>) pool.settings.directory = directory;
}

/// One entry of a lookup map. The entry with no key holds the default, and makes the map exist.
struct lookup_entry {
  std::string map;
  std::optional<std::string> shard_key;
  std::optional<pool_id> pool;

  void serialize(auto& archive) { archive(map, shard_key, pool); }
};

/// How far the catalog has come.
struct catalog_version {
  std::uint64_t sequence = 0;     ///< One more with each change.
  std::uint64_t definitions = 0;  ///< The sequence of the last change that defined something.
  datetime clock{};               ///< The supervisor's, which whoever copies the change skips past.

  void serialize(auto& archive) { archive(sequence, definitions, clock); }
};

/// What brings a copy of the catalog from one version to a later one.
struct catalog_update {
  std::optional<std::uint64_t> after;  ///< Empty if it replaces everything.
  catalog_version reaches;
  std::vector<effects::change> changes;
  datetime
      after_clock{};  ///< Of the version that it follows, since a restored etcd repeats sequences.

  void serialize(auto& archive) { archive(after, reaches, changes, after_clock); }
};

void serialize(auto& archive, effects::change& row) { archive(row.in, row.key, row.value); }

}  // namespace tablecast
