#include "backup/restore.hpp"

#include "backup/backup_directory.hpp"
#include "backup/pool_backups.hpp"
#include "catalog/catalog.hpp"
#include "catalog/edit.hpp"
#include "catalog/encoding.hpp"
#include "catalog/node_identity.hpp"
#include "catalog/pool_owner.hpp"
#include "catalog/store_directory.hpp"
#include "failures.hpp"
#include "pool/pool_identity.hpp"
#include "pool/replica.hpp"
#include "rocks/rocksdb_fork.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <list>

namespace tablecast {
namespace {

namespace fs = std::filesystem;

/// Marks a store's directory while a restore fills it.
constexpr std::string_view unfinished_marker = "RESTORING";

/// Deletes what a restore that was interrupted has left there, unless anything else has joined it.
void clear_unfinished(const fs::path& directory) {
  if (!exists(directory / unfinished_marker)) return;
  file_handle held(directory);
  const auto is_expected = [](const fs::path& each) {
    const fs::path name = each.filename();
    return name == unfinished_marker || name == "pools" || name == "catalog" ||
           name == "lost+found";
  };
  if (!held.try_lock() || !std::all_of(fs::directory_iterator(directory), {}, is_expected)) return;
  for (const char* each : {"pools", "catalog"}) remove_all(directory / each);
  remove(directory / unfinished_marker);
}

/// A directory that was empty or absent.
class fresh_directory {
 public:
  explicit fresh_directory(const fs::path& path)
      : path_(path), was_absent_(!exists(path)), handle_(made(path)) {
    const auto occupant = first_file_in(path);
    if (!occupant && handle_.try_lock()) return;
    throw exception(
        errc::already_exists,
        fmt::format("restoring overwrites nothing, and {} {}; choose an empty directory",
                    path.string(), occupant ? "holds " + excerpt(*occupant) : "is in use"));
  }

  /// Makes it so again.
  void discard() const {
    if (!exists(path_)) return;
    while (const auto left = first_file_in(path_)) remove_all(path_ / *left);
    if (was_absent_) remove(path_);
  }

 private:
  static fs::path made(const fs::path& path) {
    create_directories_durably(path);
    return path;
  }

  fs::path path_;
  bool was_absent_;
  file_handle handle_;
};

using directory_map = std::map<std::string, fs::path, less_ignoring_case>;

/// Only those of this node, if one is named.
std::vector<backup_manifest::pool_entry> pools_to_restore(const backup_manifest& manifest,
                                                          const restore_options& settings) {
  std::vector<backup_manifest::pool_entry> pools = manifest.pools;
  std::erase_if(pools,
                [&](auto& each) { return !settings.node.empty() && each.node != settings.node; });
  if (pools.empty()) {
    throw exception(errc::not_found,
                    fmt::format("the backup has no node {}; it has {}", excerpt(settings.node),
                                manifest.info.nodes.empty()
                                    ? "an embedded store"
                                    : fmt::to_string(fmt::join(manifest.info.nodes, ", "))));
  }
  directory_map unknown(settings.pool_directories.begin(), settings.pool_directories.end());
  for (const auto& each : manifest.pools) unknown.erase(each.name);
  if (!unknown.empty())
    throw exception(errc::not_found, "the backup has no pool " + excerpt(unknown.begin()->first));
  return pools;
}

constexpr std::size_t memory_bytes = 16 << 20;

/// A new one, so that a copy cannot add to the original's backups, and prune them.
std::uint64_t restored_identity(const backup_manifest& manifest, std::uint64_t original) {
  return original ^ manifest.new_cluster;
}

void relabel_pool(const fs::path& directory, std::uint64_t identity) {
  effects label = identity_record(identity);
  // The original's shared log is none of its business.
  label.changes.push_back({column::system, std::string(replica_state::key), std::nullopt});
  database(directory, database_resources(memory_bytes), open_mode::restored)
      .write(std::array<const effects*, 1>{&label}, /*sync=*/true);
}

void restore_catalog(const backup_manifest& manifest, const fs::path& directory,
                     const std::string& node, const directory_map& moved) {
  const database_resources resources(memory_bytes);
  catalog records(directory / "catalog", resources, open_mode::create_if_missing);
  std::vector<effects::change> contents;
  contents.reserve(manifest.catalog.size());
  for (const auto& [key, stored] : manifest.catalog) {
    // Each pool starts again with one replica.
    if (key.at(0) != catalog_keys::replicas) contents.push_back({column::system, key, stored});
  }
  records.rewrite(std::move(contents));

  catalog_edit edit(std::make_shared<const catalog_snapshot>(records.load()));
  for (const auto& [id, stored] : edit.base().pool_records()) {
    pool_record pool = *stored;
    const auto chosen = moved.find(pool.settings.name);
    pool.settings.directory = chosen == moved.end() ? fs::path() : chosen->second;
    pool.identity = restored_identity(manifest, pool.identity);
    const auto copied =
        std::ranges::find(manifest.pools, stored->identity, &backup_manifest::pool_entry::identity);
    pool.settings.node = node.empty() || copied == manifest.pools.end() ? "" : copied->node;
    pool.ready ? edit.put(pool) : edit.erase(pool);
  }
  const node_identity identity{node, manifest.new_cluster, /*is_founder=*/true,
                               /*is_known_to_etcd=*/false};
  records.rewrite(edit.changes(), node.empty() ? std::nullopt : std::optional(identity));
}

}  // namespace

backup_info restore_store(const fs::path& backups, const fs::path& directory,
                          const restore_options& settings) {
  check_rocksdb_is_usable();
  const backup_directory source(backups);
  const backup_manifest manifest = source.read(settings.backup);
  const auto pools = pools_to_restore(manifest, settings);
  for (const auto& each : pools) {
    if (exists(source.of_pool(each.identity))) continue;
    throw exception(
        errc::not_found,
        fmt::format("{} lacks the files of pool {}{}", backups.string(), each.name,
                    each.node.empty() ? "" : "; copy them there from node " + each.node));
  }

  const directory_map moved(settings.pool_directories.begin(), settings.pool_directories.end());
  std::list<fresh_directory> made;
  clear_unfinished(directory);
  made.emplace_front(directory);
  try {
    write_private_file(directory / unfinished_marker, "");
    for (const auto& each : pools) {
      const auto chosen = moved.find(each.name);
      const fs::path target =
          directory / (chosen == moved.end() ? "pools" / fs::path(each.name) : chosen->second);
      made.emplace_front(target);
      restore_pool(source.of_pool(each.identity), manifest.info.name, target);
      relabel_pool(target, restored_identity(manifest, each.identity));
      const pool_options place{each.name, absolute(target)};
      write_file_durably(target / owner_file,
                         check_owner(directory, place, /*is_told=*/true).value());
    }
    restore_catalog(manifest, directory, settings.node, moved);
    // Last, so that what a crash leaves cannot be opened.
    store_directory::mark_as_store(directory);
    remove(directory / unfinished_marker);
  } catch (const std::exception&) {
    undo_and_rethrow([&] { std::ranges::for_each(made, &fresh_directory::discard); });
  }
  return manifest.info;
}

}  // namespace tablecast
