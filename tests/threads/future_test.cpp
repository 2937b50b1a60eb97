// Futures and executors, off any actor.

#include "future.hpp"

#include "executor.hpp"
#include "support/testing.hpp"

#include <numeric>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

struct with_workers {
  const std::unique_ptr<executor> workers = make_thread_pool();
};

BOOST_FIXTURE_TEST_SUITE(futures, with_workers)

BOOST_AUTO_TEST_CASE(a_narrow_queue_widens_for_jobs_that_block_up_to_its_width) {
  constexpr int width = 8;
  job_queue queue(*workers, width, /*width_at_once=*/1);
  std::atomic<int> started = 0;
  std::atomic<bool> may_end = false;
  for (int job = 0; job < 2 * width; ++job) {
    queue.post([&] {
      ++started;
      may_end.wait(false);
    });
  }
  BOOST_TEST(eventually([&] { return started == width; }));
  BOOST_TEST(queue.waiting() == std::size_t{width});
  may_end = true;
  may_end.notify_all();
  workers->stop();
  BOOST_TEST(started.load() == 2 * width);
}

BOOST_AUTO_TEST_CASE(a_wait_ends_with_its_deadline_its_stop_or_its_last_promise) {
  std::optional<promise<int>> unkept(std::in_place);
  const future<int> outcome = unkept->get_future();
  BOOST_TEST(fails_with(outcome.expiring_at(steady_now() + 1ms).wait(), errc::timed_out));

  std::stop_source stop;
  workers->post([&] { stop.request_stop(); });
  BOOST_TEST(fails_with(outcome.cancelled_by(stop.get_token()).wait(), errc::closed));

  unkept.reset();
  BOOST_TEST(fails_with(outcome.wait(), errc::closed));
  workers->stop();
}

BOOST_AUTO_TEST_CASE(jobs_that_hang_hold_up_no_other) {
  notifier released;
  std::vector<future<void>> hanging(64, ready_future());
  for (future<void>& each : hanging)
    each = workers->run([release = released.next_change()] { release.get(); });
  BOOST_TEST(workers->run([] { return 7; }).get() == 7);

  const promise<void> rung;
  workers->post_after(1ms, [rung] { rung.set({}); });
  rung.get_future().get();
  released.notify_all();
  BOOST_TEST(when_all(hanging).wait().error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_queue_of_width_one_keeps_its_jobs_in_order) {
  job_queue queue(*workers, 1);
  std::vector<int> expected(10'000);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<int> seen;
  for (const int each : expected) queue.post([&seen, each] { seen.push_back(each); });
  workers->stop();
  BOOST_TEST(seen == expected);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
