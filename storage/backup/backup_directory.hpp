#pragma once

#include <tablecast/backup.hpp>

#include "backup/backup_verifier.hpp"
#include "wire.hpp"

#include <cereal/types/utility.hpp>

#include <filesystem>
#include <map>
#include <set>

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

  /// Puts the backups in order, which their times do not after a wrong clock.
  datetime position{};

  void serialize(auto& archive) {
    archive(info, new_cluster, pools, catalog);
    if (has_version(archive, 2)) return void(archive(position));
    position = info.time;
  }
};

template <>
inline constexpr std::uint8_t encoding_version<backup_manifest> = 2;

/// Where a store's backups are. The nodes of a cluster may share one, or each have their own.
/// Failures are exceptions.
class backup_directory {
 public:
  explicit backup_directory(std::filesystem::path path) : path_(std::move(path)) {}

  /// Throws unless it is absent, empty, or has backups of a store with one of these pools.
  void prepare(const std::vector<std::uint64_t>& pool_identities) const;

  /// Oldest first. Throws `errc::not_found` if it is no directory of backups.
  std::vector<std::string> names() const;

  /// Gives a new backup a name that no other has, and a position after theirs. They are as near
  /// to its `info.time` and `position` as that allows.
  void place_last(backup_manifest& manifest) const;

  /// An empty name means the latest.
  backup_manifest read(const std::string& name) const;
  void write(const backup_manifest& manifest) const;

  /// Reads the files of each backup's pools that are `wanted`. Returns the first fault of each
  /// backup that has one, by its name.
  std::map<std::string, error> find_damage(
      backup_verifier& verifier,
      const std::function<bool(const backup_manifest::pool_entry&)>& wanted) const;

  /// As `store::list_backups`.
  std::vector<backup_info> list() const;

  /// As `store::verify_backups`.
  std::vector<backup_info> verify() const;

  /// Deletes the backups that are older than the latest `keep` whole ones, unless that is 0. Of
  /// these pools, it also deletes what failed backups have left.
  void prune(std::size_t keep, const std::set<std::string>& damaged,
             const std::vector<std::uint64_t>& pool_identities) const;

  std::filesystem::path of_pool(std::uint64_t identity) const;

 private:
  std::set<std::string> names_by_time() const;
  std::multimap<datetime, std::string> names_by_position() const;
  std::filesystem::path manifest_path(const std::string& name) const;
  void delete_stale_drafts(const std::string& latest) const;
  void delete_unused_pools(const std::vector<std::string>& kept) const;

  std::filesystem::path path_;
};

}  // namespace tablecast
