#pragma once

#include "backup_directory.hpp"
#include "pool_backups.hpp"
#include "supervisor/reservations.hpp"

#include <chrono>
#include <mutex>

namespace tablecast {

struct node;

/// What every node has done before any does the next.
struct backup_step {
  enum class kind : std::uint8_t {
    pause,       ///< Waits for its moves, and starts no more.
    settle,      ///< Waits until no record of a move is left.
    checkpoint,  ///< While no definition changes and no index is written.
    copy,        ///< Lets moves go on, and copies the checkpoints.
    publish,     ///< Writes the manifest, and deletes old backups.
    abandon,
  };

  kind is = kind::pause;
  std::string directory;
  std::uint32_t keep = 0;
  backup_manifest manifest{};  ///< Only its name, until it is published.

  void serialize(auto& archive) { archive(is, directory, keep, manifest); }
};

/// One node's part in a backup. Thread-safe. The calls block, and failures are exceptions.
class backup_steps {
 public:
  explicit backup_steps(node& store) : store_(store) {}

  backup_sizes take(const backup_step& step);

  /// For when the node that was directing it has gone: abandons a backup whose last step was before
  /// then. Does nothing during a step.
  void abandon_if_idle_since(std::chrono::steady_clock::time_point then);

  /// Held by whoever directs a backup.
  std::mutex direction;

 private:
  void pause(const backup_step& step);
  void publish(const backup_step& step);
  void abandon();

  node& store_;
  std::mutex mutex_;
  std::string name_;
  std::chrono::steady_clock::time_point stepped_at_;
  reservations::handle no_moves_;
  std::map<std::uint64_t, checkpoint> checkpoints_;  // By the pools' identities.
  std::vector<std::uint64_t> copied_;
};

}  // namespace tablecast
