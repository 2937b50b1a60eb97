#pragma once

#include <tablecast/tablecast.hpp>

#include "support/etcd_process.hpp"
#include "support/testing.hpp"

#include <map>

namespace tablecast::testing {

/// A fixture: etcd and the nodes a, b and c, each a `tablecast serve` of its own on loopback. The
/// first supervisor is a.
class process_cluster {
 public:
  static constexpr const char* no_balancing = "[balancing]\nenabled = false\n";

  /// `settings` is TOML. By default each pool has one copy, so that it stops with its node.
  explicit process_cluster(std::string_view settings = no_balancing,
                           std::vector<std::string> etcd_flags = {},
                           std::vector<std::string> flags = {"--copies", "1"});

  /// Returns once it serves. A node keeps its port, unless it is to move.
  void start(const std::string& node, bool moves = false);
  /// For two nodes that are not running.
  void swap_ports(const std::string& one, const std::string& other) {
    std::swap(nodes_.at(one).port, nodes_.at(other).port);
  }
  void kill(const std::string& node) { nodes_.at(node).process.reset(); }
  /// Requires a clean exit.
  void stop(const std::string& node);
  const examples::child_process& process(const std::string& node) const;

  std::filesystem::path directory_of(const std::string& node) const;
  std::string address_of(const std::string& node) const;
  store connect(const std::string& node) const;

  /// Empty while there is none that answers.
  std::string supervisor() const;

  bool has_problem(const std::string& node, std::string_view subject) const;

  /// The table "rows", with the partition "a" on pool a, "b" on b, and "c" on c.
  table spread_table() const;
  std::string pool_of(std::string_view partition) const;

  /// The entries of the change log in the node's first pool, read from its files. Empty if the
  /// node changed the files during the reading.
  std::optional<std::size_t> log_entries_of(const std::string& node) const;

  examples::etcd_process etcd;
  std::string etcd_url = etcd.url();     ///< For the nodes that start from now on.
  std::vector<std::string> serve_flags;  ///< The same.

 private:
  struct running_node {
    std::uint16_t port = examples::unused_port();
    std::optional<examples::child_process> process;
  };

  store start_all(std::string_view settings);

  scratch_directory directory_;
  std::map<std::string, running_node> nodes_;

 public:
  store db;
};

}  // namespace tablecast::testing
