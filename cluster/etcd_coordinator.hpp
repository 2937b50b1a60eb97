#pragma once

#include "catalog/node_identity.hpp"
#include "etcd.hpp"
#include "protocol/coordinator.hpp"

#include <memory>

namespace tablecast::cluster {

/// The coordinator of one enrolled node. It sends nothing until the first call.
std::shared_ptr<coordinator> make_etcd_coordinator(std::shared_ptr<etcd> client,
                                                   const node_identity& node);

}  // namespace tablecast::cluster
