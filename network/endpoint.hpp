#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast {

struct endpoint {
  std::string host;
  std::uint16_t port = 0;

  /// Reads HOST:PORT, with or without tcp:// before it. Throws `errc::invalid_argument`.
  static endpoint parse(std::string_view address);
};

/// With tcp:// before it.
std::string to_string(const endpoint& where);

}  // namespace tablecast
