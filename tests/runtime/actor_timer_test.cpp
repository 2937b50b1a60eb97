#include "support/testing.hpp"
#include "system/actor_system.hpp"
#include "system/caf.hpp"

#include <caf/scheduler/test_coordinator.hpp>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

struct take_a_pause {
  using reply = void;
  std::chrono::nanoseconds length;
};

class sleeper final : public actor, public handles<take_a_pause> {
 public:
  future<void> handle(take_a_pause asked) override { return pause_for(asked.length, stopping()); }
};

BOOST_AUTO_TEST_CASE(short_pauses_beside_a_long_one_leave_no_timers_behind) {
  actor_system actors(0);
  auto& scheduler = static_cast<caf::scheduler::test_coordinator&>(actors.caf_system().scheduler());
  const auto idle = actors.spawn<sleeper, handles<take_a_pause>>();
  const future<void> long_pause = idle.ask(take_a_pause{1h});

  for (int i = 0; i < 100; ++i) {
    const future<void> short_pause = idle.ask(take_a_pause{1ns});
    scheduler.run();
    scheduler.clock().trigger_timeout();
    scheduler.run();
    BOOST_REQUIRE(short_pause.is_ready());
  }
  BOOST_TEST(scheduler.clock().schedule().size() == 1U);

  const future<void> ended = idle.stop();
  scheduler.run();
  BOOST_TEST(ended.is_ready());
  scheduler.clock().cancel_all();
  forget_caf_logger();
}

}  // namespace
}  // namespace tablecast::testing
