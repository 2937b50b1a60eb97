#include "simulation/actor_driver.hpp"

#include "platform.hpp"
#include "system/caf.hpp"

#include <caf/scheduler/test_coordinator.hpp>

#include <utility>

namespace tablecast::simulation {
namespace {

class actor_driver {
 public:
  explicit actor_driver(actor_system& actors)
      : queue_(dynamic_cast<caf::scheduler::test_coordinator&>(actors.caf_system().scheduler())) {}

  ~actor_driver() {
    is_stopping_ = true;
    threads_.notify_all(this);
    thread_.join();
    queue_.after_next_enqueue(nullptr);
    queue_.clock().cancel_all();
    queue_.run();
    forget_caf_logger();
  }

 private:
  void run() {
    while (!is_stopping_) {
      queue_.clock().current_time = steady_now();
      queue_.clock().trigger_expired_timeouts();
      if (!queue_.has_job()) {
        wait_for_a_message();
        continue;
      }
      std::swap(queue_.jobs.front(), queue_.jobs[random_number() % queue_.jobs.size()]);
      queue_.run_once();
      forget_caf_logger();
      // The other threads can come between any two messages.
      if (queue_.has_job()) sleep_for({});
    }
  }

  void wait_for_a_message() {
    const auto& timers = queue_.clock().schedule();
    queue_.after_next_enqueue([this] { threads_.notify_all(this); });
    threads_.wait(this, timers.empty() ? time_point::max() : timers.begin()->first);
  }

  simulator& threads_ = *simulator::current;
  caf::scheduler::test_coordinator& queue_;
  bool is_stopping_ = false;
  thread thread_{[this] { run(); }};
};

}  // namespace

std::shared_ptr<void> drive_actors(actor_system& actors) {
  return std::make_shared<actor_driver>(actors);
}

}  // namespace tablecast::simulation
