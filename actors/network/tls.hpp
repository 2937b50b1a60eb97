#pragma once

#include <tablecast/network.hpp>

#include <openssl/types.h>

#include <cstdint>

namespace tablecast {

enum class tls_role : std::uint8_t { client, server };

/// Has the context demand a peer's certificate, and checks that ours would pass. Throws
/// `errc::invalid_argument`, naming the file at fault.
void configure_mutual_tls(SSL_CTX& context, const tls_options& files, tls_role role);

}  // namespace tablecast
