#pragma once

#include "catalog/node_identity.hpp"
#include "catalog/records.hpp"
#include "etcd.hpp"

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tablecast::cluster {

/// The catalog as etcd stores it. The calls are those of `coordinator`. Thread-safe.
class etcd_catalog {
 public:
  etcd_catalog(etcd& client, const node_identity& node) : etcd_(client), node_(node) {}

  static std::vector<std::vector<effects::change>> split(std::vector<effects::change> changes);

  std::optional<std::set<std::string>> commit(std::uint64_t term, const catalog_version& before,
                                              const catalog_update& update);
  std::optional<catalog_version> stored_version();
  catalog_update load();
  void replace(std::uint64_t term, const catalog_update& whole);

 private:
  /// Throws `errc::moved` if the term has ended. If `expected` fails, the last thing found is the
  /// version.
  etcd::outcome write_in_term(std::uint64_t term, etcd::condition expected,
                              std::vector<etcd::operation> steps);

  etcd& etcd_;
  const node_identity& node_;
};

}  // namespace tablecast::cluster
