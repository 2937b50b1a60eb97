#include "supervisor/reservations.hpp"

#include "support/testing.hpp"

#include <future>

namespace tablecast::testing {
namespace {

BOOST_AUTO_TEST_SUITE(reservations_of_regions)

// As when a node closes between two steps of a backup that another node directs.
BOOST_AUTO_TEST_CASE(closing_ends_the_waits_behind_one_that_is_never_released) {
  reservations turns;
  const region keys = region::of_table(1);
  const auto held = turns.reserve(region::everything());
  const auto start = [](std::function<void()> wait) {
    return std::async([wait = std::move(wait)] { return detail::capture<void>(wait).error(); });
  };
  auto watcher = start([&] { turns.wait_for_earlier(keys); });
  auto claimant = start([&] { turns.reserve(keys, {errc::busy, "somebody is waiting"}); });
  BOOST_REQUIRE(eventually([&] { return !detail::capture<void>([&] { held->check_wanted(); }); }));

  turns.close();
  BOOST_TEST(watcher.get().code() == errc::closed);
  BOOST_TEST(claimant.get().code() == errc::closed);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
