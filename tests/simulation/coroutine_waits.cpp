// The linker puts this file between the store and the two functions of `detail::readiness` that
// suspend and resume a coroutine. See CMakeLists.txt.

#include "simulation/coroutine_waits.hpp"

#include "future.hpp"
#include "simulation/call_stack.hpp"
#include "simulation/scheduler.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

namespace tablecast::simulation {
namespace {

struct coroutine_wait {
  const process* owner;
  const void* code;
  duration since;
};

std::map<const detail::readiness*, coroutine_wait> suspended;

const scheduler& current_scheduler() { return *static_cast<const scheduler*>(simulator::current); }

}  // namespace

void real_suspend(detail::readiness* self,
                  std::coroutine_handle<> waiting) __asm__("__real_" AWAIT_SUSPEND);
void note_suspend(detail::readiness* self,
                  std::coroutine_handle<> waiting) __asm__("__wrap_" AWAIT_SUSPEND);
bool real_resume(detail::readiness* self) __asm__("__real_" AWAIT_RESUME);
bool note_resume(detail::readiness* self) __asm__("__wrap_" AWAIT_RESUME);

void note_suspend(detail::readiness* self, std::coroutine_handle<> waiting) {
  const scheduler& threads = current_scheduler();
  suspended[self] = {&threads.running_process(), __builtin_return_address(0), threads.elapsed()};
  real_suspend(self, waiting);
}

bool note_resume(detail::readiness* self) {
  suspended.erase(self);
  return real_resume(self);
}

std::string describe_coroutine_waits() {
  std::set<std::string> lines;
  for (const auto& [awaiter, each] : suspended) {
    if (each.owner->is_dead) continue;
    lines.insert(
        fmt::format("  {} has awaited {} ms in {}\n", each.owner->machine,
                    (current_scheduler().elapsed() - each.since) / std::chrono::milliseconds(1),
                    function_at(each.code)));
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

}  // namespace tablecast::simulation
