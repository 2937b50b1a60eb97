// A call's way through the gate, admission, a worker and the callback thread, racing its deadline.

#include <tablecast/pending.hpp>

#include "admission.hpp"
#include "callback_thread.hpp"
#include "executor.hpp"
#include "gate.hpp"
#include "load_meter.hpp"
#include "support/background_load.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

struct busy_front {
  ~busy_front() { callbacks->stop(); }

  void call(std::size_t thread) {
    const gate::pass inside(entrance);
    const auto now = deadline::clock::now();
    auto room = std::make_shared<admission::ticket>(
        limit.admit(accounts[thread % 2], 100, now + 1h, closing.get_token()).get());
    meter.record("partition", 1);
    const auto caller = std::make_shared<detail::call_returning<int>>(
        now + (++started % 2 == 0 ? 1h : 50us), callbacks);
    workers->post([this, caller, room] {
      if (!caller->begin()) return;
      ++begun;
      caller->finish(1);
    });
    pending<int>(caller).then([this](const result<int>& outcome) {
      ++answered;
      if (outcome || outcome.error() == errc::outcome_unknown) ++may_have_happened;
    });
  }

  gate entrance;
  std::stop_source closing;
  admission limit{1000, "busy"};
  const std::array<std::shared_ptr<admission::account>, 2> accounts = {
      std::make_shared<admission::account>(), std::make_shared<admission::account>()};
  load_meter meter;
  std::atomic<int> started = 0;
  std::atomic<int> begun = 0;
  int answered = 0;  // These two belong to the callback thread.
  int may_have_happened = 0;
  const std::shared_ptr<detail::callback_thread> callbacks = detail::callback_thread::start();
  const std::unique_ptr<executor> workers = make_thread_pool();
};

BOOST_FIXTURE_TEST_CASE(every_call_ends_once_and_truthfully, busy_front) {
  examples::background_load callers(
      4, [&](std::size_t thread) { std::ignore = detail::capture<void>([&] { call(thread); }); });
  BOOST_TEST(eventually([&] {
    std::ignore = meter.take(load_meter::clock::now(), {}, 0s);
    return started > 10'000;
  }));
  entrance.close();
  closing.request_stop();
  entrance.wait_until_empty();
  callers.stop();
  workers->stop();
  callbacks->stop();

  BOOST_TEST(answered == started.load());
  BOOST_TEST(may_have_happened == begun.load());
  BOOST_TEST(meter.totals().operations == static_cast<std::uint64_t>(answered));
  BOOST_TEST(accounts[0]->bytes() + accounts[1]->bytes() == 0U);
}

}  // namespace
}  // namespace tablecast::testing
