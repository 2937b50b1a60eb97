#pragma once

// The parts of CAF that our actors use, and the handlers that each of them needs.

#include <caf/actor_cast.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/atom.hpp>
#include <caf/send.hpp>
#include <caf/stateful_actor.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <exception>

namespace tablecast {

/// By default CAF prints an exception or an unexpected message to the host's standard output, and
/// ends an actor that is sent an error.
inline void keep_quiet(caf::scheduled_actor& self) {
  self.set_default_handler(caf::drop);
  self.set_error_handler([](caf::error& /*ignored*/) {});
  self.set_exception_handler(
      [](std::exception_ptr& /*thrown*/) { return make_error(caf::sec::runtime_error); });
}

}  // namespace tablecast
