// The files in which RocksDB's backup engine lists what each of its backups holds. The engine does
// not show their checksums, and Debian's build of it aborts if two of them disagree.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tablecast {

/// One backup of one pool.
struct backup_metadata {
  std::filesystem::path file;
  std::uint32_t id = 0;

  /// If the file is damaged or cannot be read, this is false and the members below may be empty.
  bool is_readable = false;
  std::string name{};

  /// The CRC-32C of each stored file, by its path within the pool's backups.
  std::map<std::string, std::uint32_t> checksums{};
};

/// Empty if the directory is absent.
std::vector<backup_metadata> read_backup_metadata(const std::filesystem::path& backups);

/// Throws `errc::corruption` if none that is readable has this name.
const backup_metadata& find_backup_metadata(const std::vector<backup_metadata>& all,
                                            const std::string& name,
                                            const std::filesystem::path& backups);

}  // namespace tablecast
