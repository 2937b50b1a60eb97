#pragma once

// What a stock CAF application sets up in order to use a store.

#include <tablecast/caf.hpp>

#include "network/peers.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/remote_actor.hpp>
#include <caf/openssl/manager.hpp>

// In a unity build this file also sees wire.hpp, which no application does. CAF would prefer its
// `serialize` functions to `inspect`.
template <tablecast::detail::listed_in<tablecast::entity_key, tablecast::change_group,
                                       tablecast::change_page>
              T>
struct caf::detail::has_serialize<T, false> : std::false_type {};

namespace tablecast::testing {

/// An application's own message.
struct parcel {
  entity row;
  value amount;
  etag version;
  entity_key key;
  filter where;
  change_group group;
  std::vector<change_page> pages;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, parcel& sent) {
  return visit(caf::meta::type_name("parcel"), sent.row, sent.amount, sent.version, sent.key,
               sent.where, sent.group, sent.pages);
}

struct network_config : caf::actor_system_config {
  explicit network_config(const tls_options& tls = {}) {
    load<caf::io::middleman>();
    tablecast::add_message_types(*this);
    add_message_type<parcel>("parcel");
    if (!tls.is_set()) return;
    load<caf::openssl::manager>();
    openssl_certificate = tls.certificate;
    openssl_key = tls.key;
    openssl_cafile = tls.authority;
  }
};

inline caf::actor untyped_actor_at(caf::actor_system& system, const listener& served) {
  const auto remote = caf::io::remote_actor<store_actor>(system, "127.0.0.1", served.port());
  BOOST_REQUIRE(remote);
  return caf::actor_cast<caf::actor>(*remote);
}

}  // namespace tablecast::testing
