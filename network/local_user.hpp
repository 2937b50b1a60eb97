#pragma once

#include <tablecast/result.hpp>

#include <cstdint>
#include <span>

namespace tablecast {

/// Asks the kernel which user owns the other end of a TCP connection over loopback. Fails with
/// `errc::unavailable` if descriptors or memory are short, and with `forbidden` for any other
/// cause, such as a peer that has closed its socket.
result<std::uint32_t> user_of_peer(int connected_socket);

/// Passes root, this process's user, and the `others`. Refuses a user who is not known.
error check_user(const result<std::uint32_t>& user, std::span<const std::uint32_t> others);

}  // namespace tablecast
