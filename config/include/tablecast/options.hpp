#pragma once

#include <tablecast/result.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace tablecast {

enum class durability : std::uint8_t {
  synced,    ///< An acknowledged write is on disk.
  buffered,  ///< An acknowledged write survives a crash of the process, but not a power cut.
};

/// How to run a store. None of this is stored, so any of it may change from one opening to the
/// next. The members' names are the keys of the TOML form.
struct options {
  /// Whether `store::open` makes a store in a directory that is absent or empty.
  bool create_if_missing = true;

  tablecast::durability durability = durability::synced;

  /// Bytes for the read cache, the write buffers and the writes in flight. At least 16 MiB.
  std::uint64_t memory_budget = std::uint64_t{256} << 20;

  /// The deadline of a call that is given none.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);

  /// How long a write waits for room, within its deadline, before it ends as `errc::busy`.
  std::chrono::milliseconds busy_wait = std::chrono::seconds(30);

  /// Threads for partition actors, and as many for parallel reads. 0 means one for each core.
  std::uint64_t threads = 0;

  /// The work after which a page ends however little it found. A stored KiB or an entity is one.
  std::uint64_t page_work = 500'000;

  /// Reads TOML. An unknown key, or a value of the wrong type or range, is an error that names it.
  static result<options> from_toml(std::string_view text);
  static result<options> from_toml_file(const std::filesystem::path& file);

  /// `store::open` calls this.
  result<void> validate() const;
};

}  // namespace tablecast
