#include "backup/backup_directory.hpp"

#include "backup/pool_backups.hpp"
#include "datetime.hpp"
#include "rocks/file_handle.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace tablecast {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view pools_folder = "pool-backups";
constexpr std::string_view extension = ".backup";
constexpr std::string_view manifest_form = "########T######.###Z.backup";

/// Whether the name is like the pattern, in which # stands for a digit. Users' files may be there
/// too.
bool has_form(const fs::path& file, std::string_view pattern) {
  return std::ranges::equal(file.filename().string(), pattern,
                            [](unsigned char found, char wanted) {
                              return wanted == '#' ? std::isxdigit(found) != 0 : found == wanted;
                            });
}

std::string name_for(datetime time) {
  std::string name = format_fixed_width(time);
  name.resize(name.size() - 4);
  std::erase_if(name, [](char each) { return each == '-' || each == ':'; });
  return name + 'Z';
}

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:016x}", XXH64(bytes.data(), bytes.size(), 0));
}

}  // namespace

fs::path backup_directory::of_pool(std::uint64_t identity) const {
  return path_ / pools_folder / fmt::format("{:016x}", identity);
}

fs::path backup_directory::manifest_path(const std::string& name) const {
  return path_ / std::string(name).append(extension);
}

void backup_directory::prepare(const std::vector<std::uint64_t>& pool_identities) const {
  create_directories_durably(path_);
  const auto occupant = first_file_in(path_);
  if (occupant && !exists(path_ / pools_folder)) {
    throw exception(errc::invalid_argument,
                    fmt::format("backups need a directory of their own, but {} holds {}",
                                path_.string(), excerpt(*occupant)));
  }
  create_directories_durably(path_ / pools_folder);
  // A damaged manifest must not keep a good one from being made.
  result<backup_manifest> latest = error(errc::not_found, "there is no backup");
  for (auto earlier = names(); !latest && !earlier.empty(); earlier.pop_back())
    latest = detail::capture<backup_manifest>([&] { return read(earlier.back()); });
  const auto is_ours = [&](const auto& each) {
    return std::ranges::count(pool_identities, each.identity) > 0;
  };
  if (latest && std::ranges::none_of(latest->pools, is_ours)) {
    throw exception(errc::invalid_argument,
                    fmt::format("{} holds backups of another store, or of the one that this was "
                                "restored from; choose another directory",
                                path_.string()));
  }
}

std::set<std::string> backup_directory::names_by_time() const {
  std::set<std::string> found;
  if (!is_directory(path_)) return found;
  for (const auto& each : fs::directory_iterator(path_)) {
    if (has_form(each, manifest_form)) found.insert(each.path().stem());
  }
  return found;
}

// One whose manifest is damaged follows the one before it in time.
std::multimap<datetime, std::string> backup_directory::names_by_position() const {
  std::multimap<datetime, std::string> found;
  datetime position;
  for (const std::string& name : names_by_time()) {
    if (const auto manifest = detail::capture<backup_manifest>([&] { return read(name); }))
      position = manifest->position;
    found.emplace(position, name);
  }
  return found;
}

std::vector<std::string> backup_directory::names() const {
  if (!is_directory(path_ / pools_folder))
    throw exception(errc::not_found, "there are no backups in " + path_.string());
  std::vector<std::string> found;
  for (const auto& [position, name] : names_by_position()) found.push_back(name);
  return found;
}

void backup_directory::place_last(backup_manifest& manifest) const {
  if (const auto earlier = names_by_position(); !earlier.empty())
    manifest.position = std::max(manifest.position, earlier.rbegin()->first + ticks(1));
  while (exists(manifest_path(name_for(manifest.info.time))))
    manifest.info.time += std::chrono::milliseconds(1);
  manifest.info.name = name_for(manifest.info.time);
}

backup_manifest backup_directory::read(const std::string& name) const {
  if (name.empty()) {
    const std::vector<std::string> known = names();
    if (known.empty()) throw exception(errc::not_found, "there is no backup in " + path_.string());
    return read(known.back());
  }
  const fs::path file = manifest_path(name);
  if (!has_form(file, manifest_form) || name.find('/') != std::string::npos || !exists(file)) {
    throw exception(errc::not_found,
                    fmt::format("there is no backup {} in {}", excerpt(name), path_.string()));
  }
  std::ifstream in(file, std::ios::binary);
  std::string checksum;
  if (!in) throw_io_error("read", file);
  std::getline(in, checksum);
  std::ostringstream rest;  // An iterator over the file would throw if the disk failed.
  rest << in.rdbuf();
  const std::string bytes = std::move(rest).str();
  if (checksum != checksum_of(bytes))
    throw exception(errc::corruption, file.string() + " is damaged: its checksum does not match");
  return decode<backup_manifest>(bytes);
}

void backup_directory::write(const backup_manifest& manifest) const {
  const std::string bytes = encode(manifest);
  write_file_durably(manifest_path(manifest.info.name), checksum_of(bytes) + '\n' + bytes);
}

std::map<std::string, error> backup_directory::find_damage(
    backup_verifier& verifier,
    const std::function<bool(const backup_manifest::pool_entry&)>& wanted) const {
  const auto first_fault = [&](const std::string& name) -> error {
    const auto manifest = detail::capture<backup_manifest>([&] { return read(name); });
    if (!manifest) return manifest.error();
    for (const auto& pool : manifest->pools) {
      if (!wanted(pool)) continue;
      if (error fault = verifier.verify(of_pool(pool.identity), name)) return fault;
    }
    return {};
  };
  std::map<std::string, error> faults;
  for (const std::string& name : names()) {
    // A backup that is being deleted loses its manifest first.
    if (error fault = first_fault(name); fault && exists(manifest_path(name)))
      faults.emplace(name, std::move(fault));
  }
  return faults;
}

std::vector<backup_info> backup_directory::list() const {
  std::vector<backup_info> readable;
  error damage;
  std::string others;
  for (const std::string& name : names()) {
    if (const auto manifest = detail::capture<backup_manifest>([&] { return read(name); })) {
      readable.push_back(manifest->info);
      others += ' ' + name;
    } else if (exists(manifest_path(name))) {  // Or else it has just been pruned.
      damage = manifest.error();
    }
  }
  if (!damage) return readable;
  // Whoever has to restore now needs the name of one that is left.
  throw exception(damage.code(), fmt::format("{}; the backups that can be listed are:{}",
                                             damage.message(), others.empty() ? " none" : others));
}

std::vector<backup_info> backup_directory::verify() const {
  // Listed first, since one that appears later might not be verified.
  const std::vector<std::string> listed = names();
  std::set<std::string> absent_nodes;
  backup_verifier verifier;
  const auto faults = find_damage(verifier, [&](const backup_manifest::pool_entry& pool) {
    if (pool.node.empty() || exists(of_pool(pool.identity))) return true;
    absent_nodes.insert(pool.node);
    return false;
  });
  if (!faults.empty()) {
    std::vector<std::string> described;
    described.reserve(faults.size());
    for (const auto& [name, fault] : faults)
      described.push_back(fmt::format("backup {} is damaged: {}", name, fault.message()));
    throw exception(errc::corruption, fmt::to_string(fmt::join(described, "; ")));
  }
  if (!absent_nodes.empty()) {
    throw exception(errc::not_found,
                    fmt::format("the files in {} are whole, but it lacks pools of node {}; verify "
                                "them there, or gather the nodes' {} folders",
                                path_.string(), fmt::join(absent_nodes, ", "), pools_folder));
  }
  std::vector<backup_info> whole;
  for (const std::string& name : listed) {
    if (exists(manifest_path(name))) whole.push_back(read(name).info);
  }
  return whole;
}

void backup_directory::prune(std::size_t keep, const std::set<std::string>& damaged,
                             const std::vector<std::uint64_t>& pool_identities) const {
  std::vector<std::string> kept = names();
  auto oldest_kept = kept.end();
  for (std::size_t whole = 0; oldest_kept != kept.begin() && (keep == 0 || whole < keep);) {
    if (!damaged.contains(*--oldest_kept)) ++whole;
  }
  std::for_each(kept.begin(), oldest_kept, [&](auto& name) { fs::remove(manifest_path(name)); });
  kept.erase(kept.begin(), oldest_kept);
  if (!kept.empty()) delete_stale_drafts(kept.back());
  file_handle(path_).sync();
  for (const std::uint64_t each : pool_identities)
    delete_pool_backups_but(of_pool(each), {kept.begin(), kept.end()});
  if (keep > 0) delete_unused_pools(kept);
}

// A signal can leave the draft of a manifest. Another node may still be writing that of the latest.
void backup_directory::delete_stale_drafts(const std::string& latest) const {
  for (const auto& each : fs::directory_iterator(path_)) {
    const fs::path manifest = each.path().stem();
    if (each.path().extension().string().starts_with(".draft") &&
        has_form(manifest, manifest_form) && manifest.stem().string() != latest) {
      fs::remove(each);
    }
  }
}

void backup_directory::delete_unused_pools(const std::vector<std::string>& kept) const {
  std::set<fs::path> unneeded(fs::directory_iterator(path_ / pools_folder), {});
  for (const std::string& name : kept) {
    const auto manifest = detail::capture<backup_manifest>([&] { return read(name); });
    if (!manifest) return;  // It may need any of them, and another node may have a good copy of it.
    for (const auto& each : manifest->pools) unneeded.erase(of_pool(each.identity));
  }
  for (const fs::path& each : unneeded) {
    if (has_form(each, "################")) remove_all(each);
  }
}

}  // namespace tablecast
