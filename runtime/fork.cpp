#include "fork.hpp"

#include <pthread.h>

namespace tablecast {

std::atomic<std::uint32_t> fork_depth = 0;

// It fails only for want of memory, which cannot be reported before `main`.
[[maybe_unused]] const int fork_counter = pthread_atfork(nullptr, nullptr, [] { ++fork_depth; });

error inherited_error() {
  return {errc::closed,
          "this handle was inherited over fork(), and works only in the parent; use store::connect "
          "in the child"};
}

}  // namespace tablecast
