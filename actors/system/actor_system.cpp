#include "system/actor_system.hpp"

#include "system/caf.hpp"

#include <caf/actor_system_config.hpp>

#include <algorithm>
#include <coroutine>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <unordered_map>
#include <vector>

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(std::function<void()>)

namespace tablecast {
namespace {

using timer_atom = caf::atom_constant<caf::atom("timer")>;

/// All but `post` and `stop` run on the actor.
class caf_mailbox final : public mailbox,
                          public actor_context,
                          public std::enable_shared_from_this<caf_mailbox> {
 public:
  explicit caf_mailbox(std::unique_ptr<actor> state) : state_(std::move(state)) {}

  void start(caf::actor_system& system) {
    // Given a function with no arguments, CAF dereferences a null pointer.
    handle_ = system.spawn<caf::lazy_init>(behave, shared_from_this());
  }

  void post(std::function<void()> delivery) override {
    const std::lock_guard lock(mutex_);
    if (handle_) caf::anon_send(handle_, std::move(delivery));
  }

  future<void> stop() override {
    const promise<void> ended;
    post([this, ended] {
      awaiting_end_.push_back(ended);
      if (awaiting_end_.size() == 1) state_->on_stop();
    });
    // The message is dropped only if the actor has ended.
    return ended.get_future().transform<void>([](const result<void>& /*or_closed*/) {});
  }

  std::function<void()> suspend(std::coroutine_handle<> waiting, time_point until) override {
    const std::uint64_t id = ++last_id_;
    suspended_.emplace(id, suspension{waiting, until});
    if (until != time_point::max()) deadlines_.emplace(until, id);
    return
        [box = shared_from_this(), id] { box->post([self = box.get(), id] { self->resume(id); }); };
  }

 private:
  struct suspension {
    std::coroutine_handle<> coroutine;
    time_point until;
  };

  static caf::behavior behave(caf::event_based_actor* self,
                              const std::shared_ptr<caf_mailbox>& box) {
    keep_quiet(*self);
    box->self_ = self;
    return {[box](std::function<void()>& delivery) { box->run(std::move(delivery)); },
            [box](timer_atom, caf::timespan due) {
              box->run([&] { box->resume_overdue(time_point(due)); });
            }};
  }

  void run(std::function<void()> delivery) noexcept {
    current = this;
    std::exchange(delivery, nullptr)();
    current = nullptr;
    if (!awaiting_end_.empty() && suspended_.empty()) return end();

    // CAF cannot cancel a delayed message, so a deadline gets one only if no other comes before it.
    if (deadlines_.empty()) return;
    const time_point due = deadlines_.begin()->first;
    if (!timers_.empty() && *timers_.begin() <= due) return;
    timers_.insert(due);
    self_->delayed_send(self_, std::max<caf::timespan>(due - steady_now(), {}), timer_atom::value,
                        caf::timespan(due.time_since_epoch()));
  }

  void resume(std::uint64_t id) {
    const auto found = suspended_.extract(id);
    if (!found) return;
    deadlines_.erase({found.mapped().until, id});
    found.mapped().coroutine.resume();
  }

  void resume_overdue(time_point timer) {
    const time_point now = steady_now();
    timers_.erase(timer);
    std::vector<std::uint64_t> overdue;
    for (auto next = deadlines_.begin(); next != deadlines_.end() && next->first <= now; ++next)
      overdue.push_back(next->second);
    for (const std::uint64_t id : overdue) resume(id);
  }

  void end() {
    {
      const std::lock_guard lock(mutex_);
      handle_ = nullptr;
    }
    state_.reset();
    self_->quit();
    awaiting_end_.clear();
  }

  std::unique_ptr<actor> state_;
  caf::event_based_actor* self_ = nullptr;
  std::uint64_t last_id_ = 0;
  std::unordered_map<std::uint64_t, suspension> suspended_;
  std::set<std::pair<time_point, std::uint64_t>> deadlines_;
  std::set<time_point> timers_;  // When each delayed message that is under way is due.
  std::vector<promise<void>> awaiting_end_;

  std::mutex mutex_;
  caf::actor handle_;
};

caf::actor_system_config& configure(caf::actor_system_config& config, std::size_t threads) {
  // Work stealing polls while idle, and can leave a woken actor waiting for 10 ms.
  config.set("scheduler.policy", threads == 0 ? caf::atom("testing") : caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
  // An actor with a full mailbox must let the others have their turn.
  config.set("scheduler.max-throughput", 32);
  return config;
}

}  // namespace

struct actor_system::runtime {
  explicit runtime(std::size_t threads) : system(configure(config, threads)) {}

  caf::actor_system_config config;
  caf::actor_system system;
};

actor_system::actor_system(std::size_t threads) : runtime_(std::make_unique<runtime>(threads)) {
  forget_caf_logger();
}

actor_system::~actor_system() = default;

std::shared_ptr<mailbox> actor_system::spawn(std::unique_ptr<actor> state) {
  const auto box = std::make_shared<caf_mailbox>(std::move(state));
  box->start(runtime_->system);
  forget_caf_logger();
  return box;
}

caf::actor_system& actor_system::caf_system() { return runtime_->system; }

}  // namespace tablecast
