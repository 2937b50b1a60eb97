#include "catalog/pool_owner.hpp"

#include "catalog/catalog.hpp"
#include "catalog/edit.hpp"
#include "catalog/store_directory.hpp"
#include "pool/pool.hpp"
#include "rocks/file_handle.hpp"
#include "rocks/rocksdb_fork.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <iterator>

namespace tablecast {
namespace {

namespace fs = std::filesystem;

/// Renaming a directory keeps its inode, and copying it does not. Device numbers can change from
/// one boot to the next.
struct directory_place {
  static directory_place of(const fs::path& directory) {
    struct stat found{};
    if (::stat(directory.c_str(), &found) != 0) throw_io_error("find", directory);
    return {canonical(directory).string(), found.st_ino};
  }

  /// Whether the directory is still where it was, and `other` is not just another way to it.
  bool is_there_beside(const directory_place& other) const {
    std::error_code absent;
    return fs::exists(path, absent) && of(path).inode == inode && !fs::equivalent(path, other.path);
  }

  void serialize(auto& archive) { archive(path, inode); }

  std::string path;
  std::uint64_t inode = 0;
};

struct ownership {
  void serialize(auto& archive) { archive(store, pool); }

  directory_place store;
  directory_place pool;
};

/// Throws unless the pool may pass from the one ownership to the other.
void check_succession(const ownership& stored, const ownership& wanted, std::string_view name,
                      bool is_told) {
  const bool is_copy_of_pool =
      stored.pool.path != wanted.pool.path &&
      (stored.pool.inode != wanted.pool.inode || stored.pool.is_there_beside(wanted.pool));
  // Some file systems number their inodes anew when they are mounted.
  const bool is_renumbered =
      stored.store.path == wanted.store.path && stored.pool.inode != wanted.pool.inode;
  if (is_copy_of_pool || is_renumbered) return;
  if (stored.store.is_there_beside(wanted.store)) {
    throw exception(
        errc::in_use,
        fmt::format("the store in {0} is a copy of that in {1}, which owns pool {2} in {3}; copy "
                    "that directory too, from the same moment, and run 'tablecast --store {0} pool "
                    "relocate {2} COPY'; or use backup and restore",
                    wanted.store.path, stored.store.path, name, wanted.pool.path));
  }
  if (is_told || stored.store.inode == wanted.store.inode) return;
  throw exception(errc::in_use,
                  fmt::format("pool {2} in {3} belongs to the store that was in {1}; if the store "
                              "now in {0} is that one, moved or put back, run 'tablecast --store "
                              "{0} pool relocate {2} {3}'",
                              wanted.store.path, stored.store.path, name, wanted.pool.path));
}

}  // namespace

fs::path pool_directory(const fs::path& store, const pool_options& pool) {
  return pool.directory.empty() ? store / "pools" / pool.name : store / pool.directory;
}

std::optional<std::string> check_owner(const fs::path& store, const pool_options& pool,
                                       bool is_told) {
  const fs::path directory = pool_directory(store, pool);
  const ownership wanted{directory_place::of(store), directory_place::of(directory)};
  const fs::path file = directory / owner_file;
  if (!exists(file)) return encode(wanted);

  std::ifstream opened(file, std::ios::binary);
  if (!opened) throw_io_error("read", file);
  const std::string bytes(std::istreambuf_iterator<char>(opened), {});
  if (bytes == encode(wanted)) return std::nullopt;
  // A pool that is inside its store goes wherever that goes.
  if (!wanted.pool.path.starts_with(wanted.store.path + '/')) {
    const auto stored = detail::capture<ownership>([&] { return decode<ownership>(bytes); });
    if (!stored) {
      throw exception(errc::corruption,
                      file.string() + " is damaged; delete it if no other store uses the pool");
    }
    check_succession(*stored, wanted, pool.name, is_told);
  }
  return encode(wanted);
}

// The store is not opened as a whole, since its other pools may have moved too.
void relocate_pool(const fs::path& store, std::string_view name, const fs::path& directory) {
  constexpr std::size_t memory_bytes = 16 << 20;
  check_rocksdb_is_usable();
  store_directory held(store, {.create_if_missing = false});
  pool_context context{database_resources(memory_bytes), stamp_clock(), durability::synced,
                       memory_bytes};
  catalog records(held.path() / "catalog", context.resources, open_mode::existing);
  catalog_edit edit(std::make_shared<const catalog_snapshot>(records.load()));
  pool_record found = edit.base().pool(name);

  const fs::path before = pool_directory(held.path(), found.settings);
  found.settings.directory = directory;
  const fs::path after = pool_directory(held.path(), found.settings);
  if (!database::exists_in(after))
    throw exception(errc::not_found, "there is no pool in " + after.string());
  const bool is_in_cluster = !found.settings.node.empty();
  if (is_in_cluster && weakly_canonical(before) != canonical(after)) {
    throw exception(
        errc::invalid_argument,
        fmt::format("the cluster keeps this pool in {}; make that a symbolic link to {}",
                    before.string(), after.string()));
  }
  const auto owner = check_owner(held.path(), found.settings, /*is_told=*/true);
  const pool opened({found.id, found.settings.name, found.identity}, after, context,
                    open_mode::existing);
  if (owner) opened.data().write_file(owner_file, *owner);
  if (is_in_cluster) return;
  edit.put(found);
  held.mark_upgraded();
  records.rewrite(edit.changes());
}

}  // namespace tablecast
