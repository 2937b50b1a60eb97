#pragma once

#include "balancer/surveyor.hpp"
#include "cluster/catalog_follower.hpp"

namespace tablecast::cluster {

/// Seeing and changing the pools and ranges of any node. `peers` has the contracts. Thread-safe.
class remote_layout {
 public:
  remote_layout(node& store, const standing& self, switchboard& board,
                const catalog_follower& follower);

  void extend(survey& seen, const region& keys, bool measures_load);
  std::uint64_t stored_bytes(const key_interval& keys);
  void carry_out(const decision& decided, patience when_taken);
  void settle(std::string_view map);
  void create_pool(const pool_record& pool, bool was_tried_before);
  void check_removable(const pool_record& pool);

 private:
  survey as_last_heard(const std::string& node, const region& keys) const;
  bool may_have_to_settle(const std::string& node, std::string_view map) const;
  void check_own_pool_is_removable(pool_id id);

  node& store_;
  const standing& self_;
  switchboard& board_;
  const catalog_follower& follower_;

  std::mutex surveying_;
  surveyor surveyor_{store_, store_.settings.balancing};
};

}  // namespace tablecast::cluster
