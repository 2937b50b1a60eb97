#include "backup_directory.hpp"

#include "file_handle.hpp"
#include "pool_backups.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>

namespace tablecast {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view pools_folder = "pool-backups";
constexpr std::string_view extension = ".backup";

/// Whether the name is like the pattern, in which # stands for a digit. Users' files may be there
/// too.
bool has_form(const fs::path& file, std::string_view pattern) {
  return std::ranges::equal(file.filename().string(), pattern,
                            [](unsigned char found, char wanted) {
                              return wanted == '#' ? std::isxdigit(found) != 0 : found == wanted;
                            });
}

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:016x}", XXH64(bytes.data(), bytes.size(), 0));
}

}  // namespace

fs::path backup_directory::of_pool(std::uint64_t identity) const {
  return path_ / pools_folder / fmt::format("{:016x}", identity);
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
  const auto latest = detail::capture<backup_manifest>([&] { return read(""); });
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

std::vector<std::string> backup_directory::names() const {
  if (!is_directory(path_ / pools_folder))
    throw exception(errc::not_found, "there are no backups in " + path_.string());
  std::vector<std::string> found;
  for (const auto& each : fs::directory_iterator(path_)) {
    if (has_form(each, "########T######.###Z.backup")) found.push_back(each.path().stem());
  }
  std::ranges::sort(found);
  return found;
}

backup_manifest backup_directory::read(const std::string& name) const {
  const std::vector<std::string> known = names();
  if (known.empty() || (!name.empty() && !std::ranges::binary_search(known, name))) {
    throw exception(errc::not_found,
                    fmt::format("there is no backup {}in {}",
                                name.empty() ? "" : excerpt(name) + " ", path_.string()));
  }
  const fs::path file = path_ / std::string(name.empty() ? known.back() : name).append(extension);
  std::ifstream in(file, std::ios::binary);
  std::string checksum;
  if (!in) throw_io_error("read", file);
  std::getline(in, checksum);
  const std::string bytes(std::istreambuf_iterator<char>(in), {});
  if (checksum != checksum_of(bytes))
    throw exception(errc::corruption, file.string() + " is damaged: its checksum does not match");
  return decode<backup_manifest>(bytes);
}

void backup_directory::write(const backup_manifest& manifest) const {
  const std::string bytes = encode(manifest);
  write_file_durably(path_ / std::string(manifest.info.name).append(extension),
                     checksum_of(bytes) + '\n' + bytes);
}

void backup_directory::prune(std::size_t keep,
                             const std::vector<std::uint64_t>& pool_identities) const {
  std::vector<std::string> kept = names();
  for (; keep > 0 && kept.size() > keep; kept.erase(kept.begin()))
    fs::remove(path_ / kept.front().append(extension));
  file_handle(path_).sync();
  for (const std::uint64_t each : pool_identities)
    delete_pool_backups_but(of_pool(each), {kept.begin(), kept.end()});
  if (keep == 0) return;

  std::set<fs::path> unneeded(fs::directory_iterator(path_ / pools_folder), {});
  for (const std::string& name : kept) {
    for (const auto& each : read(name).pools) unneeded.erase(of_pool(each.identity));
  }
  for (const fs::path& each : unneeded) {
    if (has_form(each, "################")) remove_all(each);
  }
}

}  // namespace tablecast
