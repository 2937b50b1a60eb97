#pragma once

#include "cluster/standing.hpp"
#include "supervisor/node.hpp"

#include <mutex>

namespace tablecast::cluster {

/// Keeps this node's entry in the cluster's map true, and the whole map across restarts.
/// Thread-safe.
class own_card {
 public:
  /// Takes up the map as it was last saved.
  own_card(node& store, const standing& self);

  void set_address(std::string address);

  /// Brings it up to date on the map. Null until there is an address.
  std::shared_ptr<const node_card> refresh();

  /// Stores what has changed on the map. Calls must not overlap.
  void save_map();

 private:
  node& store_;
  const standing& self_;

  std::mutex mutex_;
  std::string address_;
  std::uint64_t ranges_version_ = 0;
  datetime as_of_;

  std::map<std::string, datetime> saved_cards_;
  std::uint64_t saved_term_ = 0;
};

}  // namespace tablecast::cluster
