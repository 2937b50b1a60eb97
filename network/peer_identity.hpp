#pragma once

#include <tablecast/result.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace tablecast {

/// Who is at the other end of a connection.
struct peer_identity {
  /// IP:PORT, or a CAF actor's address. Empty for the store's own process.
  std::string address{};

  /// The user who owns its socket, or why that is not known.
  result<std::uint32_t> user = error(errc::forbidden, "it is remote");

  /// The common name in its certificate.
  std::optional<std::string> certificate{};
};

}  // namespace tablecast
