#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace rocksdb {
class Env;  // NOLINT(readability-identifier-naming)
}

namespace tablecast::testing {

/// The real file system, with a say over what a database writes to it. A *step* is a write or a
/// sync. Syncs are only noted, which spares the real disk. Thread-safe.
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

  /// Lets this many more steps on logs succeed. After those, nothing reaches any file, as if the
  /// process had died.
  void die_after(std::size_t steps);
  void die();
  bool is_dead() const;

  enum class mishap : std::uint8_t {
    failure,  ///< That one step fails. A write leaves half of its bytes.
    kill,     ///< This process gets SIGKILL.
  };

  /// Lets this many more steps on any file succeed, before the mishap.
  void plan(mishap what, std::size_t steps);
  bool has_plan() const;

  /// Call it before the disk is used. The hook need not return.
  void before_each_step(std::function<void()> hook);

  /// Has each append to a log take as long as it would at this rate.
  void throttle(std::size_t bytes_per_second);

  /// Has writes fail for want of space.
  void fill();

  /// Makes it fail to create any file whose path holds `part`.
  void refuse_files(std::string part);

  /// Lets a power cut spare a random part of what was not synced, as one may.
  void tear_writes(std::uint64_t seed);

  /// Ends every fault but held syncs.
  void mend();

  /// Mends a disk that no database is using. With `power_was_cut`, files lose what was not synced,
  /// and vanish if their directory was not.
  void revive(bool power_was_cut);

  struct state;

 private:
  std::shared_ptr<state> state_;
};

}  // namespace tablecast::testing
