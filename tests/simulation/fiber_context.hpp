#pragma once

#include <ucontext.h>

namespace tablecast {
class actor_context;
}

namespace tablecast::simulation {

/// A stack, and what else a thread would have to itself.
class fiber_context {
 public:
  /// `entry` must not return.
  explicit fiber_context(void (*entry)());
  ~fiber_context();
  fiber_context(const fiber_context&) = delete;
  fiber_context& operator=(const fiber_context&) = delete;

  /// Runs it until it calls `leave`.
  void enter();
  void leave();

 private:
  /// The start of the C++ ABI's `__cxa_eh_globals`.
  struct exception_state {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  void swap_thread_locals();

  void* stack_;
  ucontext_t inside_{};
  ucontext_t outside_{};
  exception_state exceptions_;
  actor_context* actor_ = nullptr;
};

}  // namespace tablecast::simulation
