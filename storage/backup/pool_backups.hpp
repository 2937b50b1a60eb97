// One pool's backups, kept by RocksDB's backup engine in a directory of their own. They share the
// files that they have in common. The calls block, and failures are exceptions.
#pragma once

#include "backup/backup_verifier.hpp"
#include "rocks/database.hpp"

#include <set>

namespace tablecast {

/// What adding a pool's backup did.
struct pool_backup {
  std::uint64_t bytes = 0;
  std::uint64_t copied_bytes = 0;

  /// What was wrong with each file of an earlier backup that had to be copied again.
  std::vector<std::string> repairs{};
};

/// A database at one moment, as hard links in its directory.
class checkpoint {
 public:
  explicit checkpoint(const database& source)
      : options_(source.checkpoint_options()), directory_(source.make_checkpoint()) {}
  ~checkpoint();

  checkpoint(const checkpoint&) = delete;
  checkpoint& operator=(const checkpoint&) = delete;

  /// Returns once it has read back every file of the new backup, the shared ones included. Throws
  /// `errc::corruption`, and copies nothing, if the database's own files are damaged.
  pool_backup back_up(const std::filesystem::path& backups, const std::string& name,
                      backup_verifier& verifier) const;

 private:
  std::shared_ptr<const rocksdb::Options> options_;
  std::filesystem::path directory_;
};

/// Verifies each file's checksum as it copies it. `target` must be empty.
void restore_pool(const std::filesystem::path& backups, const std::string& name,
                  const std::filesystem::path& target);

void delete_pool_backups_but(const std::filesystem::path& backups,
                             const std::set<std::string>& kept);

}  // namespace tablecast
