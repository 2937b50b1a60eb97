#pragma once

#include <tablecast/listener.hpp>

#include "backend.hpp"
#include "tls.hpp"

#include <memory>

namespace tablecast::detail {

/// As `store::listen`, for a node's own listener. `tls` stands for the files in `settings`. Throws
/// on a failure.
listener listen_for_peers(std::shared_ptr<backend> node, const listen_options& settings,
                          std::shared_ptr<tls_context> tls);

}  // namespace tablecast::detail
