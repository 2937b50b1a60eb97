// One pool's backups, kept by RocksDB's backup engine in a directory of their own. They share the
// files that they have in common. The calls block, and failures are exceptions.
#pragma once

#include "database.hpp"

#include <atomic>
#include <set>

namespace tablecast {

struct backup_sizes {
  std::uint64_t bytes = 0;
  std::uint64_t copied_bytes = 0;

  void operator+=(const backup_sizes& more) {
    bytes += more.bytes;
    copied_bytes += more.copied_bytes;
  }

  void serialize(auto& archive) { archive(bytes, copied_bytes); }
};

/// A database at one moment, as hard links in its directory. It can have one at a time.
class checkpoint {
 public:
  explicit checkpoint(const database& source) : directory_(source.make_checkpoint()) {}
  ~checkpoint();

  checkpoint(const checkpoint&) = delete;
  checkpoint& operator=(const checkpoint&) = delete;

  backup_sizes back_up(const std::filesystem::path& backups, const std::string& name,
                       const database_resources& resources, const std::atomic<bool>& cancel) const;

 private:
  std::filesystem::path directory_;
};

/// Verifies each file's checksum as it copies it. `target` must be empty.
void restore_pool(const std::filesystem::path& backups, const std::string& name,
                  const std::filesystem::path& target);

void delete_pool_backups_but(const std::filesystem::path& backups,
                             const std::set<std::string>& kept);

}  // namespace tablecast
