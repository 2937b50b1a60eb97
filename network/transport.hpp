#pragma once

// Connections that carry BASP frames, over TCP or mutual TLS. A frame takes memory only as its
// bytes arrive, and a peer that is silent or does not read is dropped.

#include <tablecast/network.hpp>
#include <tablecast/result.hpp>

#include "basp.hpp"
#include "endpoint.hpp"
#include "future.hpp"
#include "peer_identity.hpp"
#include "tls.hpp"

#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace tablecast {

/// How the reason starts for which a channel closes if its peer says nothing.
inline constexpr std::string_view silence_prefix = "the peer has been silent";

/// One connection. Thread-safe, and safe to keep after it has closed.
class channel {
 public:
  virtual ~channel() = default;

  /// Never waits. Frames that are sent while the socket is busy go out together.
  virtual void send(std::string frame) = 0;

  /// Whether so much is unsent that nothing more should be produced.
  virtual bool is_backed_up() const = 0;

  /// Ends once it is no longer backed up, or has closed.
  virtual future<void> when_drained() = 0;

  // These are for the transport's thread.

  /// Of a connection that was dialled, only the user is known, and only from the first frame on.
  virtual const peer_identity& peer() const = 0;

  /// What its certificate allows, and without TLS everything. The channel closes if a reload
  /// changes this.
  virtual const result<peer_rights>& rights() const = 0;

  /// Takes only small frames from now on, and closes once the peer has had the time to learn why.
  virtual void dismiss() = 0;
};

/// What happens on a channel. The transport's one thread makes all the calls, so none may block.
class channel_owner {
 public:
  virtual ~channel_owner() = default;

  /// Not called if the connection cannot be made.
  virtual void on_open(const std::shared_ptr<channel>& opened) = 0;

  /// Every frame but heartbeats. An exception closes the channel.
  virtual void on_frame(const basp::frame& received) = 0;

  /// The last call.
  virtual void on_closed(const error& reason) = 0;

  /// While this is false, nothing is read. It is asked again after each write.
  virtual bool wants_more() const { return true; }
};

/// Makes and accepts connections, and runs them on one thread. Destroying it stops it.
class transport {
 public:
  using owner_factory = std::function<std::shared_ptr<channel_owner>()>;

  virtual ~transport() = default;

  /// Returns the port. Throws if it cannot be had, or if it needs TLS. `warn` is told when
  /// connections cannot be accepted.
  virtual std::uint16_t listen(const endpoint& where, owner_factory make_owner,
                               std::function<void(std::string)> warn) = 0;
  virtual void stop_listening() = 0;

  virtual void connect(const endpoint& where, std::shared_ptr<channel_owner> owner) = 0;

  /// Closes each channel once it has sent what it has, and ends the thread.
  virtual void stop() = 0;
};

/// The role is `client` or `server`, and `tls` may be null. Throws if the patience cannot be used.
std::unique_ptr<transport> make_socket_transport(tls_role role,
                                                 std::shared_ptr<const tls_context> tls,
                                                 std::chrono::milliseconds patience);

using transport_factory = std::function<decltype(make_socket_transport)>;

}  // namespace tablecast
