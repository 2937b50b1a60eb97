#pragma once

#include "catalog/catalog.hpp"
#include "protocol/coordinator.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// The coordinator of an embedded store. Its one node is elected at once and for ever, and that
/// node's copy of the catalog is the catalog.
class local_coordinator final : public coordinator {
 public:
  explicit local_coordinator(catalog& records) : records_(records) {}

  void renew_lease(const std::string& /*address*/, const incarnation& /*own*/) override {}
  std::chrono::milliseconds lease_time() const override { return std::chrono::years(100); }
  void record(const incarnation& /*own*/) override {}
  void release_lease() override {}
  void forget(const std::string& /*node*/) override { throw exception(no_cluster()); }
  void refound() override { throw exception(no_cluster()); }

  view observe(bool /*may_lead*/, const election& /*known*/) override {
    return {{1, ""}, /*has_won=*/true, catalog_version(), {}, time_point::max()};
  }
  std::vector<std::string> alarms() override { return {}; }

  std::vector<std::vector<effects::change>> split(
      std::vector<effects::change> changes) const override {
    std::vector<std::vector<effects::change>> whole;
    whole.push_back(std::move(changes));
    return whole;
  }

  std::optional<std::set<std::string>> commit(std::uint64_t /*term*/,
                                              const catalog_version& /*before*/,
                                              const catalog_update& update) override {
    records_.store(update);
    return std::set<std::string>();
  }

  std::optional<catalog_version> stored_version() override { return records_.version(); }
  catalog_update load() override { return records_.contents(); }
  void replace(std::uint64_t /*term*/, const catalog_update& whole) override {
    records_.store(whole);
  }
  void close() override {}

 private:
  static error no_cluster() { return {errc::invalid_argument, "the store is no cluster"}; }

  catalog& records_;
};

}  // namespace tablecast
