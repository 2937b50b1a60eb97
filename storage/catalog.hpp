#pragma once

#include <tablecast/layout.hpp>
#include <tablecast/status.hpp>

#include "database.hpp"
#include "range.hpp"
#include "table_record.hpp"

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

struct pool_record {
  pool_id id = 0;
  pool_options settings;

  /// Also stored in the pool, so that no other pool's directory can pass for it.
  std::uint64_t identity = 0;

  bool ready = false;  ///< False until its database exists.
  bool is_drained = false;

  /// Whether the supervisor may put any range here.
  bool is_open() const { return !is_drained && !settings.reserved; }
};

/// One entry of a lookup map. The entry with no key holds the default, and makes the map exist.
struct lookup_entry {
  std::string map;
  std::optional<std::string> shard_key;
  std::optional<pool_id> pool;
};

/// What the store holds, in a small database apart from any pool. A change is synced before it
/// returns, and a failure is an exception. After one, what is stored may differ from what the store
/// believes, so every later change is refused. Thread-safe.
class catalog {
 public:
  catalog(const std::filesystem::path& directory, const database_resources& resources,
          open_mode mode);

  /// For a table or a pool. Never gives the same one twice. Calls must not overlap.
  std::uint32_t new_id();

  std::vector<table_record> tables() const;
  void put(const table_record& table);
  void erase(const table_record& table);

  /// Table 0 is the store. Empty text erases the annotation, as does erasing its table.
  annotation_map annotations(table_id table) const;
  void annotate(table_id table, std::string_view name, std::string_view text);

  std::vector<index_progress> progress() const;
  void put(const index_progress& progress);
  void erase_progress(table_id index);

  std::vector<pool_record> pools() const;
  void put(const pool_record& pool);
  void erase(const pool_record& pool);

  std::vector<lookup_entry> lookup_entries() const;

  /// Stores them all or none. An entry that has a key and no pool is erased.
  void put(const std::vector<lookup_entry>& entries);

  /// In no particular order.
  std::vector<event> events() const;

  /// Takes the place of the oldest, once there are `limits::events_max`. Not synced.
  void put(const event& happened);

 private:
  void write(const effects& changes, bool sync = true);
  void write(std::string key, std::optional<std::string> value, bool sync = true);

  database data_;
  std::atomic<bool> is_in_doubt_ = false;
};

}  // namespace tablecast
