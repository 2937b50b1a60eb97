#pragma once

#include "faults/deployment.hpp"
#include "simulation/machine.hpp"

#include <array>
#include <deque>
#include <string>
#include <vector>

namespace tablecast::simulation {

/// The nodes a, b and c, each with a pool of its name, and two machines of clients.
class simulated_cluster final : public testing::deployment {
 public:
  explicit simulated_cluster(world& around);

  std::deque<machine>& nodes() { return nodes_; }

  /// The nodes', the clients' and etcd's.
  std::vector<std::string> machine_names() const;

  /// Of each pool. The seed chooses it.
  std::uint32_t copies() const { return copies_; }

  void note_drain() { has_drained_ = true; }
  void note_clock_step() { has_stepped_a_clock_ = true; }

  /// Throws a `breach` unless every node opens.
  void await_nodes() const;

  store db() const override { return clients_[world_.threads.draw(clients_.size())]; }
  std::unique_ptr<testing::client> connect() const override;
  std::vector<std::string> pools() const override { return {"a", "b", "c"}; }
  bool has_stepped_a_clock() const override { return has_stepped_a_clock_; }
  bool has_drained_a_node() const override { return has_drained_; }
  const std::filesystem::path& directory() const override { return world_.directory; }
  void with_store_in(const std::filesystem::path& other,
                     const std::function<void(const store&)>& use) const override;

 private:
  void add_client(std::string name, const machine& first_asked);

  world& world_;
  const std::uint32_t copies_ = std::array{1U, 2U, 2U, 3U}[world_.threads.draw(4)];
  std::deque<machine> nodes_;
  std::vector<store> clients_;
  bool has_stepped_a_clock_ = false;
  bool has_drained_ = false;
};

}  // namespace tablecast::simulation
