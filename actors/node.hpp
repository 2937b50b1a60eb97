#pragma once

#include "catalog/node_identity.hpp"
#include "directory_guard.hpp"
#include "environment.hpp"
#include "partition/write_path.hpp"
#include "protocol/cluster_map.hpp"
#include "protocol/coordinator.hpp"
#include "reads/surveys.hpp"

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

namespace tablecast {

/// What makes a node one of a cluster.
struct cluster_place {
  node_identity identity;
  std::shared_ptr<coordinator> agreed;
  cluster_map& map;
  node_links::link_factory make_link;
  directory_guard allowed_directories;
  std::shared_ptr<log_store> logs;
  std::vector<std::string> log_etcd;  ///< As in `node_options`.
};

/// One process's part of a store: its files and its actors. An embedded store is a cluster of one.
/// Thread-safe.
class node {
 public:
  /// Opens the pools, or throws. An embedded store, which has no `place`, is then ready.
  node(const std::filesystem::path& directory, const options& settings, const environment& world,
       const std::optional<cluster_place>& place);

  /// Lets the accepted writes finish. Nothing else may be using it.
  ~node();

  /// Call once the node of a cluster listens at that address. Throws if the cluster refuses it.
  void join(const std::string& address) const;

  /// Has other nodes take over its pools, as far as they can within a few seconds.
  void prepare_to_leave() const;

  /// Cancels long operations and waits, which end as `errc::closed`, and cuts off the other nodes.
  void begin_closing() const;
  const std::stop_token& closing() const;

  const node_context& context() const;
  data_source& source() const;
  cluster_surveys& surveys() const;
  write_path& writes() const;
  catalog& records() const;
  const std::filesystem::path& directory() const;

 private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace tablecast
