#pragma once

#include <tablecast/tablecast.hpp>

#include "support/testing.hpp"

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace tablecast::detail {
class engine;
}

namespace rocksdb {
class Env;  // NOLINT(readability-identifier-naming)
}

namespace tablecast {
struct node;
}

namespace tablecast::testing {

/// The real file system, with a say over RocksDB's write-ahead logs. Thread-safe.
class faulty_disk {
 public:
  faulty_disk();
  ~faulty_disk();

  rocksdb::Env* env() const;

  /// Makes the syncs of logs whose path holds `part` wait until `release_syncs`.
  void hold_syncs(std::string part = "");
  void release_syncs();
  bool is_holding_a_sync() const;

  /// Lets one held sync go on, and goes on holding the others.
  void release_one_sync();

  /// Lets this many more appends to logs and syncs of them succeed. After those, nothing reaches
  /// any file, as if the process had died.
  void die_after(std::size_t steps);
  void die();
  bool is_dead() const;

  /// Makes it fail to create any file whose path holds `part`, until `revive`.
  void refuse_files(std::string part);

  /// Makes a dead disk work again. With `power_was_cut`, logs lose all that was not synced.
  void revive(bool power_was_cut);

  struct state;

 private:
  std::shared_ptr<state> state_;
};

/// What is in the pools' databases, whether or not a range serves it.
struct stored_state {
  std::vector<entity_key> rows;  ///< In order. A row that two pools have is here twice.
  std::size_t move_records = 0;
  std::size_t log_entries = 0;
};

/// A store on a faulty disk, with a clock that tests can set back or make throw.
class rig {
 public:
  rig() = default;
  ~rig() { disk.release_syncs(); }

  /// Closes the store if it is open, and opens it with `settings`.
  store open();

  /// Ends the store as the death of its process would.
  void crash(bool power_was_cut);

  stored_state look_into_pools() const;

  /// For what the API cannot do, or cannot do at a chosen moment.
  result<void> with_node(const std::function<void(node&)>& use) const;

  scratch_directory directory;
  faulty_disk disk;
  options settings;
  std::atomic<std::chrono::hours> clock_offset{};
  std::atomic<bool> clock_throws_once = false;

 private:
  std::shared_ptr<detail::engine> open_;
};

/// An entity whose one property holds about this many bytes.
entity sized_entity(std::string partition_key, std::string row_key, std::size_t bytes);

}  // namespace tablecast::testing
