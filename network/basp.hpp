#pragma once

// The part of BASP, CAF's network protocol, that one published actor and its callers need. Every
// message of ours is one named type with one string in it. Malformed input is an exception.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tablecast::basp {

inline constexpr std::size_t header_bytes = 32;

/// The largest payload that a peer may send before it has been admitted.
inline constexpr std::size_t greeting_bytes_max = 16 << 10;

/// What the names of our types start with, and what a reply's adds to its request's.
inline constexpr std::string_view type_prefix = "tablecast.";
inline constexpr std::string_view reply_suffix = ".reply";

/// Raised only by a change that no new name of a call can express.
inline constexpr int protocol_version = 1;

enum class operation : std::uint8_t {
  server_handshake = 0,
  client_handshake = 1,
  direct_message = 2,
  routed_message = 3,
  monitor_message = 4,
  down_message = 5,
  heartbeat = 6,
};

struct header {
  operation is = operation::heartbeat;
  std::uint8_t flags = 0;
  std::uint32_t payload_bytes = 0;
  std::uint64_t data = 0;  ///< A message's id, the version of BASP, or a connection's number.
  std::uint64_t source = 0;
  std::uint64_t destination = 0;

  /// From the first `header_bytes`.
  static header decode(std::string_view bytes);
};

struct frame {
  header head;
  std::string_view payload;
};

/// A call or its reply.
struct message {
  std::string_view name;  ///< Without `type_prefix`.
  std::string_view body;
};

/// Where the reply to a call goes. It always leaves by the connection on which the call came.
struct reply_path {
  header head;          ///< Its destination is 0 if nobody takes the reply.
  std::string route{};  ///< The two nodes of a routed message, and the forwarding stack.
};

struct incoming_call : message {
  reply_path reply;
};

/// CAF makes its ids from the host and the process, so those of two containers can be the same.
std::string random_node_id();

std::string heartbeat();

/// A client of ours keeps its id, and numbers its connections from 1. CAF's own always says 0.
std::string client_handshake(std::string_view node_id = random_node_id(),
                             std::uint64_t connection = 0);

/// Announces an actor that answers these calls. Throws if the identifiers make it too large.
std::string server_handshake(std::span<const std::string_view> calls,
                             std::span<const std::string> app_identifiers = {},
                             std::string_view node_id = random_node_id());

/// Throws `errc::incompatible_format` unless this is the greeting of a server that we can use.
void check_server_handshake(const frame& first);

std::string request(std::uint64_t id, const message& call);
std::string reply_to(const reply_path& path, const message& call);

/// The id that `request` was given.
std::uint64_t id_of(const header& reply);

/// Empty unless the frame is a message of ours for the published actor of `own_node`. `peer_node`
/// is the node at the other end of the connection, which may be relaying for another.
std::optional<incoming_call> call_in(const frame& received, std::string_view own_node,
                                     std::string_view peer_node);

/// Empty unless the frame is a direct message of ours, to or from the published actor.
std::optional<message> message_in(const frame& received);

}  // namespace tablecast::basp
