#pragma once

#include "catalog.hpp"
#include "pool.hpp"
#include "store_directory.hpp"

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

namespace tablecast {

/// A store's open pools and their records. Any thread may look up; changes must not overlap.
/// Failures are exceptions.
class pool_set {
 public:
  /// Opens the pools in the catalog, with the settings in `wanted`.
  pool_set(const store_directory& directory, catalog& records, pool_context& context,
           const std::vector<pool_options>& wanted);

  /// Stores those settings, and adds the wanted pools that are missing. Call it once the pools are
  /// known to fit together, so that a wrong directory is not remembered.
  void store_options();

  /// In the order in which they were added.
  std::vector<pool_ptr> all() const;
  std::vector<pool_record> records() const;

  /// These throw `errc::not_found`.
  pool_ptr at(pool_id id) const;
  pool_record record(pool_id id) const;
  pool_record record(std::string_view name) const;

  /// As configured, or else what the pool stores plus the free space on its disk.
  std::uint64_t capacity(const pool_record& pool) const;

  void add(const pool_options& settings);

  /// Throws `errc::in_use` if no pool would be left open.
  void update(const pool_record& changed);

  /// Waits until nothing refers to the drained pool, closes it, and deletes its files.
  void remove(const pool_record& removed);

 private:
  struct member {
    pool_record record;
    std::unique_ptr<pool> owned;

    // Users share this one, so that none of them is left to close the pool on the wrong thread.
    pool_ptr shared;
    std::future<void> released;
  };

  void open(pool_record record);
  std::filesystem::path directory_of(const pool_options& settings) const;
  const member& find(pool_id id) const;
  void share_write_buffers() const;

  const std::filesystem::path store_path_;
  catalog& catalog_;
  pool_context& context_;

  // What is left for `store_options`.
  std::vector<pool_id> changed_;
  std::vector<pool_options> missing_;

  mutable std::mutex mutex_;
  std::map<pool_id, member> members_;
};

}  // namespace tablecast
