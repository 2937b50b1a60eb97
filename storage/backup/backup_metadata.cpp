// Schema 1 of the engine has a line each for the time, the sequence number, "metadata HEX" and the
// count of files, and then "PATH crc32 DECIMAL" for each file.

#include "backup/backup_metadata.hpp"

#include <tablecast/result.hpp>

#include <fmt/format.h>
#include <rocksdb/slice.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>

namespace tablecast {
namespace {

/// Like the engine, it takes a number only in its shortest form.
template <class Number>
std::optional<Number> parse_decimal(std::string_view text) {
  Number number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return std::to_string(number) == text ? std::optional(number) : std::nullopt;
}

bool parse_metadata(backup_metadata& backup) {
  constexpr std::string_view name_field = "metadata ";
  constexpr std::string_view checksum_field = " crc32 ";
  std::ifstream in(backup.file, std::ios::binary);
  std::string time;
  std::string sequence;
  std::string name;
  std::string count;
  for (std::string* each : {&time, &sequence, &name, &count}) std::getline(in, *each);
  if (!name.starts_with(name_field) ||
      !rocksdb::Slice(name.substr(name_field.size())).DecodeHex(&backup.name)) {
    return false;
  }
  for (std::string line; std::getline(in, line);) {
    const std::size_t path_end = line.find(checksum_field);
    if (path_end == std::string::npos) return false;
    const auto crc = parse_decimal<std::uint32_t>(line.substr(path_end + checksum_field.size()));
    if (!crc || !backup.checksums.emplace(line.substr(0, path_end), *crc).second) return false;
  }
  return parse_decimal<std::uint64_t>(time) && parse_decimal<std::uint64_t>(sequence) &&
         parse_decimal<std::size_t>(count) == backup.checksums.size();
}

}  // namespace

std::vector<backup_metadata> read_backup_metadata(const std::filesystem::path& backups) {
  std::vector<backup_metadata> all;
  if (!exists(backups / "meta")) return all;
  for (const auto& each : std::filesystem::directory_iterator(backups / "meta")) {
    const auto id = parse_decimal<std::uint32_t>(each.path().filename().string());
    if (id.value_or(0) == 0) continue;  // The engine counts from 1.
    backup_metadata& backup = all.emplace_back(backup_metadata{each.path(), *id});
    backup.is_readable = parse_metadata(backup);
  }
  return all;
}

const backup_metadata& find_backup_metadata(const std::vector<backup_metadata>& all,
                                            const std::string& name,
                                            const std::filesystem::path& backups) {
  const auto found =
      std::ranges::find_if(all, [&](auto& each) { return each.is_readable && each.name == name; });
  if (found != all.end()) return *found;
  throw exception(errc::corruption,
                  fmt::format("the list of the files of backup {} is missing or damaged in {}",
                              name, (backups / "meta").string()));
}

}  // namespace tablecast
