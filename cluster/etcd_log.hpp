#pragma once

#include "etcd.hpp"
#include "pool/shared_log.hpp"

#include <memory>

namespace tablecast::cluster {

/// The shared log with that id, as keys in etcd. docs/format.md describes them.
std::unique_ptr<shared_log> open_etcd_log(std::shared_ptr<etcd> client, std::uint64_t id,
                                          const log_key& key);

}  // namespace tablecast::cluster
