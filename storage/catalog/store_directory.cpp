#include "catalog/store_directory.hpp"

#include <tablecast/result.hpp>

#include "text.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <fstream>
#include <utility>

namespace tablecast {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_file = "FORMAT";
constexpr std::string_view format_draft = "FORMAT.new";
constexpr std::string_view format_preamble = "tablecast store, format ";

exception no_store(const fs::path& path) {
  return {errc::store_not_found, fmt::format("there is no store in {}", path.string())};
}

bool may_create(const options& settings) {
  return settings.create_if_missing && !settings.read_only;
}

fs::path prepared(const fs::path& path, const options& settings) {
  if (may_create(settings) && !exists(path)) create_directories_durably(path);
  if (!is_directory(path)) throw no_store(path);
  if (!settings.read_only && ::access(path.c_str(), W_OK) != 0 && errno == EROFS) {
    throw exception(
        errc::io_error,
        fmt::format("{} is on a read-only file system; open it with the option read_only",
                    path.string()));
  }
  return path;
}

}  // namespace

store_directory::store_directory(const fs::path& path, const options& settings)
    : path_(fs::absolute(path)), handle_(std::in_place, prepared(path, settings)) {
  if (!handle_->try_lock(/*is_shared=*/settings.read_only)) {
    throw exception(errc::locked, fmt::format("the store in {} is already open, in another process "
                                              "or in this one",
                                              path.string()));
  }
  if (exists(path_ / format_file)) {
    needs_upgrade_ = stored_format() < format_version && !settings.read_only;
  } else if (may_create(settings)) {
    begin_creation();
  } else {
    throw no_store(path);
  }
}

int store_directory::stored_format() const {
  std::array<char, 64> line{};
  std::ifstream file(path_ / format_file);
  if (!file) throw_io_error("read", path_ / format_file);
  file.getline(line.data(), line.size());
  const std::string_view text(line.data());
  int version = 0;
  if (text.starts_with(format_preamble)) {
    std::from_chars(text.begin() + format_preamble.size(), text.end(), version);
  }
  if (version < 1) {
    throw exception(errc::corruption, fmt::format("{} is damaged: it reads {}",
                                                  (path_ / format_file).string(), excerpt(text)));
  }
  if (version > format_version) {
    throw exception(errc::incompatible_format,
                    fmt::format("the store in {} has format {}, but this build of tablecast reads "
                                "up to format {}; use a newer one",
                                path_.string(), version, format_version));
  }
  return version;
}

// The draft comes first, so that a creation that was cut short can be told from other files.
void store_directory::begin_creation() {
  const fs::path draft = path_ / format_draft;
  if (const auto occupant = exists(draft) ? std::nullopt : first_file_in(path_)) {
    throw exception(errc::store_not_found,
                    fmt::format("{} is not a tablecast store: it has no {} file, and holds {}",
                                path_.string(), format_file, excerpt(*occupant)));
  }
  write_private_file(draft, fmt::format("{}{}\n", format_preamble, format_version));
  handle_.value().sync();
  mode_ = open_mode::create_if_missing;
}

void store_directory::mark_as_store(const fs::path& path) {
  write_file_durably(path / format_file, fmt::format("{}{}\n", format_preamble, format_version));
}

void store_directory::mark_upgraded() {
  if (std::exchange(needs_upgrade_, false)) mark_as_store(path_);
}

void store_directory::mark_created() {
  if (mode_ == open_mode::existing || !handle_) return;
  fs::rename(path_ / format_draft, path_ / format_file);
  handle_->sync();
  mode_ = open_mode::existing;
}

}  // namespace tablecast
