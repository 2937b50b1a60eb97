// A store that spans machines. Link tablecast::cluster. Clients need only `store::connect`.
#pragma once

#include <tablecast/store.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace tablecast {

struct node_options {
  /// Letters, digits, `-` and `_`. It stays with the directory.
  std::string name;

  /// The client URLs of etcd's members, such as "http://10.0.0.1:2379".
  std::vector<std::string> etcd;

  /// HOST:PORT, for clients and the other nodes. Port 0 takes any that is free.
  std::string address = "127.0.0.1:4242";

  /// The host by which they reach it, if that is not the one in `address`.
  std::string advertised_host{};

  /// For both ends of its connections. Without an `access_file`, whoever has a certificate is
  /// trusted as a node.
  tls_options tls{};

  /// For https URLs. The authority may be given alone.
  tls_options etcd_tls{};

  /// What the cluster's keys in etcd start with.
  std::string etcd_prefix = "/tablecast/";

  /// As in `listen_options`. The other nodes are peers too.
  std::vector<std::uint32_t> allowed_users{};

  /// As in `listen_options`, but they bind every backup and new pool on this node, whichever node
  /// was asked. The pools in the node's own `options` are exempt.
  std::vector<std::filesystem::path> allowed_directories{};

  /// As in `listen_options`. It must allow each node's certificate as "node".
  std::filesystem::path access_file{};

  /// As in `listen_options`.
  std::vector<std::string> app_identifiers{};

  /// For etcd's user authentication: a file whose first line is USER:PASSWORD. Without one, they
  /// are taken from the first URL that has them.
  std::filesystem::path etcd_credentials_file{};

  /// As `admin::set_copies`, when the node first starts with this value. A new cluster has 2.
  std::optional<std::uint32_t> copies{};

  /// An etcd for the logs of this node's pools, if not the cluster's own. Every node must reach it,
  /// with its `etcd_tls` and credentials. A change has the pools' standbys built anew.
  std::vector<std::string> log_etcd{};
};

/// The whole cluster's store, from one of its nodes. Closing it hands the node's pools to their
/// standbys, and stops the node.
class cluster_node : public store {
 public:
  cluster_node(store whole, std::string address)
      : store(std::move(whole)), address_(std::move(address)) {}

  /// For `store::connect`: tcp://HOST:PORT.
  const std::string& address() const { return address_; }

  /// As `listener::reload`, for the connections that this node accepts and those that it makes.
  result<void> reload() const;

 private:
  std::string address_;
};

/// Opens a directory as a node.
///
/// The first node founds the cluster, and may bring an embedded store's data. Later ones start with
/// an absent or empty directory. A node that is given no pools gets one with its own name. It needs
/// etcd the first time. Later it serves only while it reaches etcd, or all the other nodes that
/// have a pool. So a cluster's only node needs etcd to start.
///
/// Fails as `store::open` does, and with `errc::unavailable` if it needs etcd or the supervisor in
/// vain, `already_exists` if the name is another node's, or `locked` if the directory is an old
/// copy or the node already runs.
result<cluster_node> open_node(const std::filesystem::path& directory, const node_options& place,
                               const options& settings = {});

}  // namespace tablecast
