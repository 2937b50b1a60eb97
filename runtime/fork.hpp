// A forked child has its parent's objects, but none of the threads that serve them, and it shares
// their descriptors. So it must neither use nor destroy them.
#pragma once

#include <tablecast/result.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace tablecast {

/// How many forks lie between the start of the program and this process.
extern std::atomic<std::uint32_t> fork_depth;

/// Remembers which process made it. Asking costs one load, and no system call.
class owning_process {
 public:
  bool is_an_ancestor() const { return depth_ != fork_depth.load(std::memory_order_relaxed); }

 private:
  std::uint32_t depth_ = fork_depth.load(std::memory_order_relaxed);
};

struct delete_unless_inherited {
  owning_process owner;

  void operator()(const auto* object) const {
    if (!owner.is_an_ancestor()) delete object;
  }
};

/// As `std::make_shared`, but a forked child never destroys the object.
template <class T, class... Arguments>
std::shared_ptr<T> make_fork_safe(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), delete_unless_inherited()};
}

/// Whether another process made the object, with `make_fork_safe`.
template <class T>
bool is_inherited(const std::shared_ptr<T>& object) {
  const auto* deleter = std::get_deleter<delete_unless_inherited>(object);
  return deleter != nullptr && deleter->owner.is_an_ancestor();
}

/// What a call on an inherited handle fails with.
error inherited_error();

}  // namespace tablecast
