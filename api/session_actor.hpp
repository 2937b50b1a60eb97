#pragma once

#include "call_table.hpp"
#include "partition/write_path.hpp"
#include "peer_access.hpp"

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

namespace tablecast::detail {

/// What a listener allows all its peers.
struct listener_rules {
  access_rules access{};

  /// Whether this is a node's own listener, which takes the other nodes' messages, and the calls of
  /// clients that have the map.
  bool is_for_peers = false;

  /// A node's own listener leaves paths to the node that uses them.
  directory_guard directories = directory_guard();
};

/// Whom a session serves.
struct session_peer {
  peer_identity identity{};
  peer_rights rights{};

  /// Ends once the peer is not behind with its replies. Each read waits for that.
  std::function<future<void>()> wait_for_room = ready_future;

  /// The client's later connections have higher numbers, and shut this one out.
  std::shared_ptr<connection_fence> fence = std::make_shared<connection_fence>();
  std::uint64_t connection = 0;

  std::size_t short_reads_max = 2;  ///< At a time.
};

/// An encoded call. A failure may come as an encoded reply, or as an error.
struct serve_call {
  using reply = std::string;

  std::string name;
  std::string request;
  std::string sender;
  time_point arrived = steady_now();
  std::stop_token cancelled{};  ///< Ends a read.
};

/// A write of the store's own process that has to wait. `origin.caller` gets the outcome.
struct queue_write {
  using reply = void;
  std::string table;
  write_request request;
  write_origin origin;
  std::shared_ptr<void> place;  ///< It is let go of once the write has stopped waiting.
};

class session_messages : public handles<serve_call, queue_write> {
 protected:
  ~session_messages() = default;
};

/// The actor owns one peer's calls in flight. Its writes to a partition start in the order of their
/// arrival, and nothing else holds them up. A call that waits takes no thread. `open` is the
/// store's node; call this inside `engine::inspect`.
address<session_messages> spawn_session(backend& store, const node& open, listener_rules rules,
                                        session_peer peer, std::stop_source abandoned);

}  // namespace tablecast::detail
