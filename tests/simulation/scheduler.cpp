#include "simulation/scheduler.hpp"

#include "simulation/call_stack.hpp"
#include "simulation/fiber_context.hpp"

#include <fmt/format.h>

#include <optional>
#include <stdexcept>
#include <utility>

namespace tablecast::simulation {

using namespace std::chrono_literals;

/// Once its thread has ended, it is kept for another.
struct scheduler::fiber {
  fiber_context context{&scheduler::enter};
  std::uint64_t number = 0;
  process* owner = nullptr;
  std::function<void()> body;
  bool has_started = false;
  bool has_ended = false;

  const void* awaited = nullptr;
  std::optional<queue::iterator> turn;
  duration waiting_since{};
  std::string call_stack;
};

scheduler::scheduler(std::uint64_t seed) : dice_(seed), outer_(std::exchange(current, this)) {}

scheduler::~scheduler() { current = outer_; }

void scheduler::run(std::function<void()> first) {
  const std::uint64_t number = start_thread_in(add_process("test"), std::move(first));
  while (fibers_.contains(number)) {
    if (due_.empty()) throw std::logic_error("every thread waits, and none for a time");
    const auto [due, next] = *due_.begin();
    elapsed_ = due;
    withdraw(*next);
    if (next->owner->frozen > 0) {
      frozen_.push_back(next);
      continue;
    }
    mix(next->number);
    mix(elapsed_.count());
    resume(*next);
    if (next->has_ended) {
      notify_all(next);
      spare_.push_back(std::move(fibers_.extract(next->number).mapped()));
    }
  }
}

void scheduler::enter() {
  auto& self = static_cast<scheduler&>(*current);
  for (fiber& own = *self.running_;; own.context.leave()) {
    own.has_started = true;
    std::exchange(own.body, nullptr)();
    own.has_ended = true;
  }
}

void scheduler::resume(fiber& next) {
  fiber* const before = std::exchange(running_, &next);
  next.context.enter();
  running_ = before;
}

void scheduler::suspend() {
  fiber& own = *running_;
  own.waiting_since = elapsed_;
  for (own.context.leave(); is_describing_; own.context.leave())
    own.call_stack = describe_call_stack();
}

// Most threads wake at once, and a few so late that much else happens first.
void scheduler::wake_at(fiber& sleeper, duration due) {
  const bool is_slowed = sleeper.owner->slowed > 0;
  const duration late = is_slowed ? 40ms : 2ms;
  const duration delay = draw(draw(is_slowed ? 8 : late_odds_) == 0 ? late : 20us);
  sleeper.turn = due_.emplace(std::max(due, elapsed_) + delay, &sleeper);
}

void scheduler::withdraw(fiber& sleeper) {
  if (sleeper.turn) due_.erase(*std::exchange(sleeper.turn, std::nullopt));
  if (const auto found = waiting_.find(std::exchange(sleeper.awaited, nullptr));
      found != waiting_.end()) {
    std::erase(found->second, &sleeper);
    if (found->second.empty()) waiting_.erase(found);
  }
}

time_point scheduler::now() const { return running_process().origin + elapsed_; }

std::uint64_t scheduler::random_number() { return std::max<std::uint64_t>(dice_(), 1); }

void scheduler::wait(const void* address, time_point until) {
  fiber& own = *running_;
  own.awaited = address;
  if (address != nullptr) waiting_[address].push_back(&own);
  if (until != time_point::max()) wake_at(own, std::max(until, now()) - own.owner->origin);
  suspend();
}

void scheduler::notify_all(const void* address) {
  const auto woken = waiting_.extract(address);
  if (!woken) return;
  for (fiber* each : woken.mapped()) {
    withdraw(*each);
    wake_at(*each, elapsed_);
  }
}

std::uint64_t scheduler::start_thread(std::function<void()> body) {
  return start_thread_in(running_process(), std::move(body));
}

std::uint64_t scheduler::start_thread_in(process& owner, std::function<void()> body) {
  if (spare_.empty()) spare_.push_back(std::make_unique<fiber>());
  fiber& added = *fibers_.emplace(++last_number_, std::move(spare_.back())).first->second;
  spare_.pop_back();
  added.number = last_number_;
  added.owner = &owner;
  added.body = std::move(body);
  added.has_started = added.has_ended = false;
  wake_at(added, elapsed_);
  return added.number;
}

void scheduler::join_thread(std::uint64_t number) {
  while (fibers_.contains(number)) wait(fibers_.at(number).get(), time_point::max());
}

std::uint64_t scheduler::running_thread() const { return running_->number; }

process& scheduler::add_process(std::string machine) {
  // Times of two processes must not be comparable by chance.
  return processes_.emplace_back(process{std::move(machine), time_point(1h + draw(1000h))});
}

process& scheduler::running_process() const { return *running_->owner; }

void scheduler::thaw(process& owner) {
  if (--owner.frozen > 0) return;
  for (fiber* each : std::exchange(frozen_, {}))
    each->owner == &owner ? wake_at(*each, elapsed_) : frozen_.push_back(each);
}

void scheduler::kill(process& owner) {
  owner.is_dead = true;
  std::erase_if(frozen_, [&](const fiber* each) { return each->owner == &owner; });
  for (const auto& [number, each] : fibers_) {
    if (each->owner == &owner) withdraw(*each);
  }
  if (running_->owner == &owner) suspend();
}

void scheduler::mix(std::uint64_t number) {
  digest_ = (digest_ ^ number) * 0x9e3779b97f4a7c15;
  digest_ ^= digest_ >> 29;
}

void scheduler::record(std::string_view bytes) { mix(std::hash<std::string_view>()(bytes)); }

std::string scheduler::describe_waits() {
  std::string lines;
  is_describing_ = true;
  for (const auto& [number, each] : fibers_) {
    if (each.get() == running_ || each->owner->is_dead || !each->has_started) continue;
    resume(*each);
    if (each->call_stack.empty()) continue;
    lines += fmt::format("  {} has waited {} ms in {}\n", each->owner->machine,
                         (elapsed_ - each->waiting_since) / 1ms, each->call_stack);
  }
  is_describing_ = false;
  return lines;
}

}  // namespace tablecast::simulation
