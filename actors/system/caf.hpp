#pragma once

// The parts of CAF that our actors use.

#include <caf/actor_system.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/logger.hpp>
#include <caf/send.hpp>
#include <caf/stateful_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <exception>

namespace tablecast {

/// By default CAF prints an exception or an unexpected message to the host's standard output, and
/// ends an actor that is sent an error. Our actors answer through promises, and the host restarts a
/// partition actor that has thrown.
inline void keep_quiet(caf::scheduled_actor& self) {
  self.set_default_handler(caf::drop);
  self.set_error_handler([](caf::error& /*bounced*/) {});
  self.set_exception_handler(
      [](std::exception_ptr& /*thrown*/) { return make_error(caf::sec::runtime_error); });
}

/// Making a system, or spawning in one, leaves a reference to its logger in the calling thread. The
/// system's destructor would wait for ever for that.
inline void forget_caf_logger() { caf::logger::set_current_actor_system(nullptr); }

}  // namespace tablecast
