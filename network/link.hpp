#pragma once

#include <tablecast/call.hpp>

#include "admission.hpp"
#include "call_meter.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast::detail {

/// A call on its way to a server.
struct outgoing_call {
  std::string name;
  call_kind kind = call_kind::write;
  std::string request;
  std::shared_ptr<call> caller;

  /// Ends the call with the reply, or throws if that is malformed.
  void (*decode)(call& ended, std::string_view reply) = nullptr;

  std::optional<admission::ticket> room{};

  /// For a caller that wants the reply as it is. It gets an error only if none came, and is called
  /// on any thread, perhaps under the link's lock.
  static outgoing_call for_bytes(std::string name, call_kind kind, std::string request,
                                 call::time_point due,
                                 std::function<void(result<std::string>)> done);

  void finish(std::string_view reply);
};

/// The way to one server. Writes arrive in the order in which they are sent. Thread-safe.
class link {
 public:
  virtual ~link() = default;

  /// Never waits. A call that does not get through ends as `errc::unavailable` if it has changed
  /// nothing, and else as `errc::outcome_unknown`.
  virtual void send(outgoing_call next) = 0;

  /// Waits for the writes that have been sent, and ends all other calls.
  virtual void close() = 0;
};

}  // namespace tablecast::detail
