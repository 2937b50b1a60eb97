#pragma once

#include "network/cluster_map.hpp"
#include "network/destination.hpp"
#include "network/link.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast::detail {

/// What the sessions on a cluster's node ask of it. Thread-safe.
class node_desk {
 public:
  /// Called once, from any thread, so it must be quick.
  using responder = std::function<void(std::string_view reply)>;

  virtual ~node_desk() = default;

  virtual bool is_supervisor() const = 0;

  /// Rises when the node learns of a new supervisor.
  virtual std::uint64_t term() const = 0;

  virtual cluster_layout layout() = 0;
  /// False while the node is catching up after a start or a stall.
  virtual bool is_current() const = 0;

  /// Takes a call from a client that has no map to the node that carries it out. Never waits.
  virtual void forward(outgoing_call next, destination to) = 0;

  /// Empty unless it is one of the calls that nodes make of each other.
  virtual std::optional<call_kind> kind_of(std::string_view name) const = 0;

  /// Throws only before the call has begun.
  virtual void answer(std::string_view name, std::string_view request, responder respond) = 0;
};

}  // namespace tablecast::detail
