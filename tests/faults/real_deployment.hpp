#pragma once

#include "faults/deployment.hpp"
#include "faults/host.hpp"
#include "faults/relay.hpp"
#include "support/etcd_cluster.hpp"
#include "support/scratch_directory.hpp"

#include <algorithm>
#include <list>
#include <optional>

namespace tablecast::testing {

/// How the workloads reach their store. A `cluster` has one copy of each pool. A `replicated` one
/// has two, an etcd of three members, and mutual TLS throughout.
enum class way : std::uint8_t { embedded, remote, gateway, cluster, replicated };

/// One process's part of the store.
struct machine {
  /// Opens the store unless it is open, and demands that it does open.
  void start() const;

  std::filesystem::path directory;
  std::unique_ptr<host> runs;
  std::list<relay> links{};  ///< Every connection to it goes through one of these.
  bool has_stepped_clock = false;
  bool is_lost = false;
};

/// A new store with the pools a and b, and in a cluster c too, each on a node of its own.
class real_deployment final : public deployment {
 public:
  real_deployment(way reached, std::uint64_t seed);

  std::vector<machine>& machines() { return machines_; }

  store db() const override {
    return embedded_ != nullptr ? embedded_->opened() : connected_.value();
  }
  std::unique_ptr<client> connect() const override;
  std::vector<std::string> pools() const override;
  bool has_stepped_a_clock() const override {
    return std::ranges::any_of(machines_, &machine::has_stepped_clock);
  }
  const std::filesystem::path& directory() const override { return directory_.path(); }
  void with_store_in(const std::filesystem::path& other,
                     const std::function<void(const store&)>& use) const override;

 private:
  const examples::scratch_directory directory_;
  std::optional<examples::etcd_cluster> etcd_;
  std::vector<machine> machines_;
  const host_in_this_process* embedded_ = nullptr;
  std::optional<store> connected_;
  std::uint16_t http_port_ = 0;
};

}  // namespace tablecast::testing
