#include "store_directory.hpp"

#include <tablecast/result.hpp>

#include "text.hpp"

#include <fmt/format.h>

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

fs::path prepared(const fs::path& path, bool create_if_missing) {
  if (create_if_missing && !exists(path)) create_directories_durably(path);
  if (!is_directory(path)) throw no_store(path);
  return path;
}

}  // namespace

store_directory::store_directory(const fs::path& path, bool create_if_missing)
    : path_(fs::absolute(path)), handle_(prepared(path, create_if_missing)) {
  if (!handle_.try_lock()) {
    throw exception(errc::locked, fmt::format("the store in {} is already open, in another process "
                                              "or in this one",
                                              path.string()));
  }
  if (exists(path_ / format_file)) {
    is_of_earlier_format_ = stored_format() < format_version;
  } else if (create_if_missing) {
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
  if (!(std::ofstream(draft) << format_preamble << format_version << '\n' << std::flush)) {
    throw_io_error("write", draft);
  }
  file_handle(draft).sync();
  handle_.sync();
  mode_ = open_mode::create_if_missing;
}

void store_directory::mark_as_store(const fs::path& path) {
  write_file_durably(path / format_file, fmt::format("{}{}\n", format_preamble, format_version));
}

void store_directory::mark_upgraded() {
  if (std::exchange(is_of_earlier_format_, false)) mark_as_store(path_);
}

void store_directory::mark_created() {
  if (mode_ == open_mode::existing) return;
  fs::rename(path_ / format_draft, path_ / format_file);
  handle_.sync();
  mode_ = open_mode::existing;
}

}  // namespace tablecast
