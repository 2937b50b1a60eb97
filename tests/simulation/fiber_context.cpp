#include "simulation/fiber_context.hpp"

#include "future.hpp"

#include <cxxabi.h>
#include <sys/mman.h>

#include <new>
#include <utility>

namespace tablecast::simulation {
namespace {

constexpr std::size_t stack_bytes = 1 << 20;
constexpr std::size_t guard_bytes = 64 << 10;

}  // namespace

fiber_context::fiber_context(void (*entry)())
    : stack_(::mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)) {
  if (stack_ == MAP_FAILED || ::mprotect(stack_, guard_bytes, PROT_NONE) != 0)
    throw std::bad_alloc();
  ::getcontext(&inside_);
  inside_.uc_stack.ss_sp = stack_;
  inside_.uc_stack.ss_size = stack_bytes;
  ::makecontext(&inside_, entry, 0);
}

fiber_context::~fiber_context() { ::munmap(stack_, stack_bytes); }

void fiber_context::enter() {
  swap_thread_locals();
  ::swapcontext(&outside_, &inside_);
  swap_thread_locals();
}

void fiber_context::leave() { ::swapcontext(&inside_, &outside_); }

void fiber_context::swap_thread_locals() {
  std::swap(exceptions_, *reinterpret_cast<exception_state*>(abi::__cxa_get_globals()));
  std::swap(actor_, actor_context::current);
}

}  // namespace tablecast::simulation
