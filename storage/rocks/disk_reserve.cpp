#include "rocks/disk_reserve.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace tablecast {

// A copy of the file may be sparse, and then it reserves nothing.
disk_reserve::disk_reserve(const std::filesystem::path& directory) : path_(directory / file_name) {
  constexpr off_t stat_block_bytes = 512;
  struct stat found{};
  if (::stat(path_.c_str(), &found) != 0) return;
  held_ = found.st_size;
  if (found.st_blocks * stat_block_bytes < found.st_size) shrink_to(0);
}

std::uint64_t disk_reserve::resize(std::uint64_t wanted, std::uint64_t available) {
  const std::lock_guard lock(mutex_);
  wanted < held_ ? shrink_to(wanted) : grow_to(std::min(wanted, held_ + available));
  const std::uint64_t missing = wanted - std::min(wanted, held_);
  released_ = std::min(released_, missing);
  return missing;
}

bool disk_reserve::release(std::uint64_t bytes, std::uint64_t kept) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t before = held_;
  if (held_ > kept) shrink_to(held_ - std::min(bytes, held_ - kept));
  released_ += before - held_;
  return held_ < before;
}

void disk_reserve::refill(std::uint64_t available) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t before = held_;
  grow_to(held_ + std::min(released_, available));
  released_ -= held_ - before;
}

// A failure leaves bytes missing, which the database counts against the disk's free space.
void disk_reserve::grow_to(std::uint64_t bytes) {
  if (bytes <= held_) return;
  const int file = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  const int failure =
      ::posix_fallocate(file, static_cast<off_t>(held_), static_cast<off_t>(bytes - held_));
  ::close(file);
  failure == 0 ? void(held_ = bytes) : shrink_to(held_);
}

// This needs no descriptor, since those may have run out too.
void disk_reserve::shrink_to(std::uint64_t bytes) {
  if (::truncate(path_.c_str(), static_cast<off_t>(bytes)) == 0 || errno == ENOENT) held_ = bytes;
}

}  // namespace tablecast
