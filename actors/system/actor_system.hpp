#pragma once

#include "system/actor.hpp"

#include <cstddef>
#include <memory>
#include <utility>

namespace caf {
class actor_system;
}

namespace tablecast {

/// CAF's scheduler, and the actors that run on it. Thread-safe.
class actor_system {
 public:
  /// With no threads, nothing runs until the scheduler is told to; see CAF's `test_coordinator`.
  explicit actor_system(std::size_t threads);

  /// Every actor must have ended.
  ~actor_system();

  std::shared_ptr<mailbox> spawn(std::unique_ptr<actor> state);

  /// For an actor that is its own one interface.
  template <class Actor, class Interface>
  address<Interface> spawn(auto&&... arguments) {
    auto state = std::make_unique<Actor>(std::forward<decltype(arguments)>(arguments)...);
    Interface& target = *state;
    return {spawn(std::move(state)), target};
  }

  caf::actor_system& caf_system();

 private:
  struct runtime;
  std::unique_ptr<runtime> runtime_;
};

}  // namespace tablecast
