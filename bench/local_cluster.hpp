#pragma once

#include <tablecast/store.hpp>

#include "support/etcd_cluster.hpp"
#include "support/server_process.hpp"

#include <map>

namespace tablecast::bench {

/// Three members of etcd and the nodes a, b and c, each a process on loopback.
class local_cluster {
 public:
  /// Returns once the copies are built.
  local_cluster(std::filesystem::path directory, std::uint32_t copies);

  const store& db() const { return db_; }
  examples::etcd_cluster& etcd() { return etcd_; }

  void start(const std::string& node);
  void kill(const std::string& node);

  /// Returns once each node leads a pool, and every copy is whole.
  void await_copies() const;

 private:
  store start_all();

  const std::filesystem::path directory_;
  const std::uint32_t copies_;
  examples::etcd_cluster etcd_;
  std::map<std::string, examples::server_process> nodes_;
  const store db_ = start_all();
};

}  // namespace tablecast::bench
