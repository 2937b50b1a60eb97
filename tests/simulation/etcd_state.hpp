#pragma once

#include "etcd.hpp"
#include "platform.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::simulation {

/// What etcd holds: every revision of each key, and the leases. The calls are those of `etcd`.
class etcd_state {
 public:
  using etcd = cluster::etcd;

  etcd::outcome transact(const etcd::transaction& asked);
  etcd::lease grant_lease(std::chrono::seconds wanted);
  std::optional<std::chrono::seconds> keep_alive(etcd::lease_id id);
  void revoke(etcd::lease_id id);

  void expire_leases();
  void compact(etcd::revision before);

 private:
  struct version {
    etcd::revision changed;
    std::optional<etcd::entry> stored;
  };

  struct lease {
    std::chrono::seconds ttl;
    time_point end;
  };

  void check(const std::vector<etcd::operation>& operations) const;
  bool holds(const etcd::condition& asked) const;
  std::vector<etcd::entry> get(const etcd::operation& asked) const;

  /// Each returns whether anything has changed.
  bool put(const etcd::operation& asked);
  bool erase(const std::vector<etcd::entry>& found);

  etcd::revision revision_ = 1;
  etcd::revision compacted_ = 0;
  std::map<std::string, std::vector<version>> keys_;
  std::map<etcd::lease_id, lease> leases_;
};

}  // namespace tablecast::simulation
