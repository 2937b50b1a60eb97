#pragma once

#include "cluster/etcd.hpp"
#include "cluster/etcd_keys.hpp"
#include "cluster/own_card.hpp"
#include "support/ticker.hpp"

#include <optional>
#include <set>

namespace tablecast::cluster {

/// Keeps the node's lease alive, stands for election, publishes its card, and reads what the others
/// have published. Its thread waits for nothing but etcd. Thread-safe.
class membership {
 public:
  membership(etcd& coordinator, const standing& self, own_card& card)
      : etcd_(coordinator), self_(self), card_(card) {}

  /// Goes on without etcd if need be. Throws if etcd has another cluster, or the name is in use.
  void start();

  /// Gives up the lease, so that a successor need not wait for it to expire.
  void stop();

  struct view {
    bool reaches_etcd = true;
    bool is_seeded = true;  ///< Whether the founder has put its catalog there.
    catalog_version latest{};
    std::uint64_t won_term = 0;
    std::set<std::string, std::less<>> live_nodes{};
  };

  /// As of the last poll.
  view last_seen() const;

  /// False if the others may have given up on telling it of definitions that it has not adopted.
  bool is_current(std::uint64_t adopted_definitions) const;

 private:
  using clock = std::chrono::steady_clock;

  error poll();
  view read_cluster();
  void enlist();
  void publish_card();

  etcd& etcd_;
  const standing& self_;
  own_card& card_;

  // For the polling thread.
  etcd::lease_id lease_ = 0;
  etcd::revision enlisted_at_ = 0;
  etcd::revision read_at_ = 0;
  datetime published_;
  bool has_failed_ = false;

  std::atomic<bool> reaches_etcd_ = true;
  std::atomic<clock::time_point> heard_at_{};
  std::atomic<std::uint64_t> missed_definitions_ = 0;
  mutable std::mutex mutex_;
  view seen_;
  std::optional<ticker> ticker_;
};

}  // namespace tablecast::cluster
