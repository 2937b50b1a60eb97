#include "directory_guard.hpp"

#include <tablecast/result.hpp>

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace tablecast {
namespace {

/// Where creating the path would put it. Empty if that cannot be told. `weakly_canonical` would
/// take a dangling link for a directory that has yet to be made.
std::optional<std::filesystem::path> real_path_of(const std::filesystem::path& named) {
  std::error_code failure;
  const std::filesystem::path whole = absolute(named, failure);
  if (failure) return std::nullopt;
  std::filesystem::path real;
  for (const std::filesystem::path& part : whole) {
    if (part.empty() || part == ".") continue;
    real /= part;
    if (symlink_status(real, failure).type() == std::filesystem::file_type::not_found) continue;
    real = canonical(real, failure);
    if (failure) return std::nullopt;
  }
  return real;
}

bool lies_under(const std::filesystem::path& inner, const std::filesystem::path& outer) {
  const auto real_inner = real_path_of(inner);
  const auto real_outer = real_path_of(outer);
  return real_inner && real_outer &&
         std::ranges::mismatch(*real_outer, *real_inner).in1 == real_outer->end();
}

/// After a directory that has yet to be made, `..` cannot be resolved. A NUL would end the path
/// early for the kernel.
void check_spelling(const std::filesystem::path& named) {
  if (std::ranges::count(named, std::filesystem::path("..")) == 0 &&
      named.native().find('\0') == std::string::npos) {
    return;
  }
  throw exception(errc::forbidden, "the server takes no path with .. or a NUL in it, such as " +
                                       excerpt(named.native()));
}

}  // namespace

directory_guard::directory_guard(const std::vector<std::filesystem::path>& allowed) {
  for (const std::filesystem::path& each : allowed) {
    std::error_code failure;
    allowed_.push_back(absolute(each, failure));
    if (!failure) continue;
    throw exception(errc::invalid_argument, fmt::format("cannot allow the directory {}: {}",
                                                        excerpt(each.native()), failure.message()));
  }
}

void directory_guard::check_backup(const std::filesystem::path& directory) const {
  check_spelling(directory);
  if (!directory.empty()) check(directory, directory);  // The backup itself refuses an empty one.
}

void directory_guard::check_pool(const pool_options& pool,
                                 const std::filesystem::path& store_directory) const {
  check_spelling(pool.directory);
  const std::filesystem::path whole = store_directory / pool.directory;
  if (!lies_under(whole, store_directory)) check(pool.directory, whole);
}

// The message does not say where the path leads, since that would show the server's other files.
void directory_guard::check(const std::filesystem::path& named,
                            const std::filesystem::path& whole) const {
  if (std::ranges::any_of(allowed_, [&](const auto& each) { return lies_under(whole, each); }))
    return;
  throw exception(errc::forbidden,
                  excerpt(named.native()) +
                      " is not under a directory that the server was given; start it with "
                      "--allow-dir DIR (allowed_directories in C++)");
}

}  // namespace tablecast
