#pragma once

#include <tablecast/network.hpp>

#include "peer_identity.hpp"
#include "procedure_traits.hpp"
#include "tls.hpp"

#include <string_view>

namespace tablecast::detail {

/// What one peer may call: whatever both its listener and its certificate allow. The checks throw
/// `errc::forbidden`.
struct peer_access {
  void check(const procedure_traits& called, std::string_view table) const;
  void check_is_node(std::string_view call, const peer_identity& peer) const;
  bool may_see(std::string_view table) const;

  access_rules listener;
  peer_rights certificate;
};

}  // namespace tablecast::detail
