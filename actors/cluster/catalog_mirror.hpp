#pragma once

#include "catalog.hpp"
#include "cluster/membership.hpp"

#include <deque>
#include <functional>
#include <mutex>

namespace tablecast::cluster {

/// What brings a copy of the catalog from one version to a later one.
struct catalog_update {
  std::optional<std::uint64_t> after;  ///< Empty if it replaces everything.
  catalog_version reaches;
  effects changes;
};

void serialize(auto& archive, catalog_update& update) {
  archive(update.after, update.reaches, update.changes);
}

/// Makes the node's catalog a copy of the one in etcd. The supervisor's changes go there first, on
/// condition that its term has not ended and its copy is the latest. Thread-safe.
class catalog_mirror {
 public:
  catalog_mirror(node& store, const standing& self, etcd& coordinator, const membership& members);

  catalog_version version() const;

  /// For another node. Never waits for etcd.
  std::vector<catalog_update> updates_after(std::uint64_t sequence) const;

  /// Unless the copy has reached `sequence`, applies what `fetch` gives for its own sequence. The
  /// supervisor's changes are then refused until `note_adopted`, as they would rest on old ones.
  void follow(std::uint64_t sequence,
              const std::function<std::vector<catalog_update>(std::uint64_t)>& fetch);
  void note_adopted() { is_adopted_ = true; }

  catalog_update load_from_etcd();

  /// Gives etcd the founder's catalog.
  void seed();

  /// How many changes of definitions have had an unknown outcome.
  std::uint64_t doubts() const { return doubts_; }

  /// Afterwards each change is either in the catalog, or has yet to read the clock.
  void wait_for_change_under_way() { const std::lock_guard lock(changing_); }

 private:
  void publish(const effects& changes);
  void publish_part(const effects& part);
  void apply(catalog_update update);

  node& store_;
  const standing& self_;
  etcd& etcd_;
  const membership& members_;

  std::mutex changing_;  // Held while waiting for etcd or another node.
  std::atomic<bool> is_adopted_ = true;
  std::atomic<std::uint64_t> doubts_ = 0;

  mutable std::mutex copying_;
  std::deque<catalog_update> recent_;

  mutable std::mutex version_mutex_;
  catalog_version version_;
};

}  // namespace tablecast::cluster
