// A producer that never waits offers ten times what the store can take. The disk is slow, or the
// producer would need more processors than the store.

#include "runtime/rig.hpp"
#include "support/process_usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr std::size_t budget_mib = 256;

/// Rewrites a few times more data than the budget holds, and knows what each key must end as.
class producer {
 public:
  explicit producer(table rows) : rows_(std::move(rows)), latest_(keys, -1) {
    binary noise(4000);
    std::ranges::generate(noise, [this] { return static_cast<std::byte>(dice_()); });
    next_["noise"] = noise;
  }

  /// Returns how many it offered a second.
  double offer_for(clock::duration length, double per_second) {
    const clock::time_point began = clock::now();
    double offered = 0;
    for (clock::time_point now = began; now < began + length; now = clock::now(), ++offered) {
      const std::chrono::duration<double> due(offered / per_second);
      if (began + due > now + 1ms) std::this_thread::sleep_until(began + due);
      offer();
    }
    BOOST_REQUIRE(eventually([&] { return answered() == last_number_; }));
    return offered / std::chrono::duration<double>(length).count();
  }

  /// Accepted writes a second, counting the time that the last ones take.
  double find_capacity(clock::duration length) {
    const clock::time_point began = clock::now();
    offer_for(length, 1e9);
    return static_cast<double>(accepted.load()) /
           std::chrono::duration<double>(clock::now() - began).count();
  }

  std::int64_t answered() const { return accepted + refused + failed; }

  std::size_t count_wrong() const {
    std::vector<std::int64_t> stored(keys, -1);
    for (const entity& each : rows_.query({}, {.select = {"number"}}))
      stored[std::stoi(each.partition_key)] = each["number"].as<std::int64_t>();
    return std::inner_product(stored.begin(), stored.end(), latest_.begin(), 0, std::plus(),
                              std::not_equal_to());
  }

  std::atomic<std::int64_t> accepted = 0;
  std::atomic<std::int64_t> refused = 0;
  std::atomic<std::int64_t> failed = 0;

 private:
  static constexpr std::size_t keys = 200'000;

  void offer() {
    const std::size_t key = dice_() % keys;
    const std::int64_t number = ++last_number_;
    next_.partition_key = std::to_string(key);
    next_["number"] = number;
    const auto note = [this, key, number](const result<etag>& outcome) {
      const std::lock_guard lock(mutex_);
      if (outcome) latest_[key] = std::max(latest_[key], number);
      ++(outcome ? accepted : outcome.error() == errc::busy ? refused : failed);
    };
    pending<etag> started = rows_.async().insert_or_replace(next_);
    started.ready() ? note(started.wait()) : started.then(note);
  }

  const table rows_;
  std::mt19937_64 dice_ = seeded_random();
  entity next_;
  std::int64_t last_number_ = 0;
  std::mutex mutex_;
  std::vector<std::int64_t> latest_;
};

BOOST_FIXTURE_TEST_SUITE(overload, rig)

BOOST_AUTO_TEST_CASE(is_refused_cleanly_within_the_budget_and_leaves_no_backlog) {
  const examples::peak_memory memory;
  settings = {.memory_budget = budget_mib << 20, .timeout = 5min, .busy_wait = 0s};
  disk.throttle(10 << 20);
  const store db = open();
  const table rows = db.create_table("rows").value();
  producer flood(rows);

  const double capacity = flood.find_capacity(std::chrono::seconds(amount(1, 10)));
  const double offered = flood.offer_for(std::chrono::seconds(amount(3, 300)), 10 * capacity);
  const double growth_mib = memory.growth_mib();

  const clock::time_point calm = clock::now();
  BOOST_TEST(rows.insert({"after", ""}).error() == errc::ok);
  const std::chrono::duration<double, std::milli> first_write = clock::now() - calm;
  rows.erase("after", "").value();

  BOOST_TEST(flood.refused > 0);
  BOOST_TEST(flood.failed == 0);
  BOOST_TEST(flood.count_wrong() == 0U);
  if (!is_sanitized) BOOST_TEST(growth_mib < budget_mib * 1.25);
  BOOST_TEST_MESSAGE(
      fmt::format("capacity {:.0f}/s, offered {:.0f}/s; {} accepted, {} refused; {:.0f} MiB; next "
                  "write {:.1f} ms",
                  capacity, offered, flood.accepted.load(), flood.refused.load(), growth_mib,
                  first_write.count()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
