#pragma once

#include "catalog/node_identity.hpp"
#include "etcd.hpp"
#include "platform.hpp"
#include "protocol/coordinator.hpp"

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

namespace tablecast::cluster {

/// A node's lease at etcd, its live key under that lease, and its incarnation. The calls are those
/// of `coordinator`. Thread-safe, but calls of `renew` must not overlap.
class etcd_lease {
 public:
  struct state {
    etcd::lease_id id = 0;  ///< 0 if there is no lease.
    std::chrono::seconds ttl = etcd::lease_time;
    time_point lasts_until{};  ///< etcd does not let it expire sooner.
    etcd::revision claimed_at =
        0;  ///< When the live key was put under it, or 0 if it has yet to be.
  };

  etcd_lease(etcd& client, const node_identity& node);

  state current() const;
  const std::string& live_key() const { return live_key_; }

  void renew(const std::string& address, const incarnation& own);
  void record(const incarnation& own);
  void release();

  /// A read that began in that state has not found the live key, so the next renewal puts it again.
  void note_claim_lost(const state& before);

 private:
  /// Returns whether the lease is still there.
  bool keep_alive(etcd::lease_id id);
  void grant();
  void claim_while_renewing(const state& lease, const std::string& address, const incarnation& own);
  etcd::revision claim(etcd::lease_id id, const std::string& address, const incarnation& own);

  /// Stores the incarnation with whatever else `change` does, unless etcd has a later one. Returns
  /// the live key as it is afterwards, if there is one.
  std::optional<etcd::entry> put_incarnation(etcd::transaction change, const incarnation& own);

  etcd& etcd_;
  const node_identity& node_;
  const std::string live_key_;
  const std::string incarnation_key_;

  mutable std::mutex mutex_;
  state state_;
  std::optional<std::string> stored_incarnation_;  // As it was last seen.
  bool is_released_ = false;
};

}  // namespace tablecast::cluster
