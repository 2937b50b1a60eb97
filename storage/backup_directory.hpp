#pragma once

#include <tablecast/backup.hpp>

#include "wire.hpp"

#include <cereal/types/utility.hpp>

#include <filesystem>

namespace tablecast {

/// All of a backup but its pools' files. It is written last, so a backup that has one is whole.
struct backup_manifest {
  struct pool_entry {
    std::string name;
    std::string node;
    std::uint64_t identity = 0;

    void serialize(auto& archive) { archive(name, node, identity); }
  };

  backup_info info;
  /// The identity of a cluster that is restored from it, which keeps that apart from the old one.
  std::uint64_t new_cluster = 0;
  std::vector<pool_entry> pools{};
  std::vector<std::pair<std::string, std::string>> catalog{};

  void serialize(auto& archive) { archive(info, new_cluster, pools, catalog); }
};

/// Where a store's backups are. The nodes of a cluster may share one, or each have their own.
/// Failures are exceptions.
class backup_directory {
 public:
  explicit backup_directory(std::filesystem::path path) : path_(std::move(path)) {}

  /// Throws unless it is absent, empty, or has backups of a store with one of these pools.
  void prepare(const std::vector<std::uint64_t>& pool_identities) const;

  /// Oldest first. Throws `errc::not_found` if it is no directory of backups.
  std::vector<std::string> names() const;

  /// An empty name means the latest.
  backup_manifest read(const std::string& name) const;
  void write(const backup_manifest& manifest) const;

  /// Deletes all but the latest `keep` backups, unless that is 0. Of these pools, it also deletes
  /// what failed backups have left.
  void prune(std::size_t keep, const std::vector<std::uint64_t>& pool_identities) const;

  std::filesystem::path of_pool(std::uint64_t identity) const;

 private:
  std::filesystem::path path_;
};

}  // namespace tablecast
