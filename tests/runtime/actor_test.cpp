// What every actor relies on: its coroutines, its turns and its end.

#include "support/testing.hpp"
#include "system/actor_system.hpp"
#include "system/range_locks.hpp"

namespace tablecast::testing {
namespace {

struct take_turn {
  using reply = void;
  region keys;
  future<void> until;
};

struct wait_for_turns {
  using reply = void;
};

struct block_the_thread {
  using reply = void;
};

using turn_messages = handles<take_turn, wait_for_turns, block_the_thread>;

class turn_keeper final : public actor, public turn_messages {
 public:
  future<void> handle(take_turn asked) override {
    const range_locks::handle turn = co_await turns_.acquire(asked.keys);
    co_await asked.until;
  }

  future<void> handle(wait_for_turns /*asked*/) override {
    return turns_.wait_for_earlier(region::everything());
  }

  future<void> handle(block_the_thread /*asked*/) override {
    const promise<void> never;
    return future<void>(never.get_future().wait());
  }

  void on_stop() override { turns_.close(); }

 private:
  range_locks turns_;
};

struct one_actor {
  ~one_actor() {
    release.set({});
    keeper.stop().get();
  }

  actor_system actors{1};
  const address<turn_messages> keeper = actors.spawn<turn_keeper, turn_messages>();
  const promise<void> release;
};

BOOST_FIXTURE_TEST_SUITE(an_actor, one_actor)

BOOST_AUTO_TEST_CASE(takes_other_messages_while_one_waits) {
  const future<void> first = keeper.ask(take_turn{region::of_table(1), release.get_future()});
  const future<void> same_keys = keeper.ask(take_turn{region::of_table(1), ready_future()});
  keeper.ask(take_turn{region::of_table(2), ready_future()}).get();
  BOOST_TEST(!first.is_ready());
  BOOST_TEST(!same_keys.is_ready());

  release.set({});
  BOOST_TEST(same_keys.wait().error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(is_not_allowed_to_block) {
  BOOST_TEST(fails_with(keeper.ask(block_the_thread()).wait(), errc::outcome_unknown, "blocked"));
}

// As when a node closes between two steps of a backup that another node directs.
BOOST_AUTO_TEST_CASE(that_stops_ends_the_waits_behind_a_turn_and_outlives_its_coroutines) {
  const future<void> holder = keeper.ask(take_turn{region::everything(), release.get_future()});
  const future<void> watcher = keeper.ask(wait_for_turns());
  const future<void> claimant = keeper.ask(take_turn{region::of_table(1), ready_future()});

  const future<void> ended = keeper.stop();
  BOOST_TEST(fails_with(watcher.wait(), errc::closed));
  BOOST_TEST(fails_with(claimant.wait(), errc::closed));
  BOOST_TEST(!ended.is_ready());

  release.set({});
  ended.get();
  BOOST_TEST(holder.wait().error() == errc::ok);
  BOOST_TEST(fails_with(keeper.ask(wait_for_turns()).wait(), errc::closed));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
