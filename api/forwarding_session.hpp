#pragma once

#include "peer_access.hpp"
#include "session.hpp"

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

namespace tablecast::detail {

/// A `session` for a connected store: it checks each call, and passes it on to the server.
class forwarding_session {
 public:
  /// Throws if the rules are wrong.
  forwarding_session(std::shared_ptr<backend> connected, const access_rules& access);
  ~forwarding_session() { abandoned_.request_stop(); }

  forwarding_session(const forwarding_session&) = delete;
  forwarding_session& operator=(const forwarding_session&) = delete;

  /// Never waits. `name` is a procedure's. `respond` may be called on this thread.
  void accept(std::string_view name, std::string request, const session::responder& respond);

 private:
  /// Throws if it refuses the call.
  void forward(std::string_view name, std::string request, const session::responder& respond);

  const std::shared_ptr<backend> store_;
  const peer_access access_;
  std::stop_source abandoned_;
};

}  // namespace tablecast::detail
