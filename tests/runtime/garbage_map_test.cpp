// When the space of deleted rows is due to be given back.

#include "pool/garbage_map.hpp"

#include "support/testing.hpp"

#include <fmt/format.h>

#include <array>
#include <stdexcept>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// Stands still, for this thread, until the test moves it.
struct manual_clock final : simulator {
  manual_clock() { current = this; }
  ~manual_clock() override { current = nullptr; }

  time_point now() const override { return time; }
  std::uint64_t random_number() override { return 1; }
  void wait(const void* /*address*/, time_point /*until*/) override { refuse(); }
  void notify_all(const void* /*address*/) override { refuse(); }
  std::uint64_t start_thread(std::function<void()> /*run*/) override { refuse(); }
  void join_thread(std::uint64_t /*number*/) override { refuse(); }
  std::uint64_t running_thread() const override { refuse(); }

  [[noreturn]] static void refuse() { throw std::logic_error("this test has no threads"); }

  time_point time{1h};
};

struct pool_with_deletes {
  static constexpr std::size_t row_bytes = 1 << 20;

  void delete_row(int number) {
    const effects deletion{{}, {{column::rows, fmt::format("rows{}", number), {}}}, row_bytes};
    const effects noted = garbage.note(std::array{&deletion});
    data.write(std::array{&deletion, &noted}, /*sync=*/false);
  }

  static bool is_due(garbage_map& map) {
    return map.collect(/*is_urgent=*/false, [](const garbage_map::area& /*due*/) { return true; });
  }

  manual_clock clock;
  const scratch_directory directory;
  const database_resources resources{16 << 20, {}};
  database data{directory.path(), resources, open_mode::create_if_missing};
  garbage_map garbage{data};
};

BOOST_FIXTURE_TEST_SUITE(garbage_map_suite, pool_with_deletes)

BOOST_AUTO_TEST_CASE(it_is_due_once_when_the_deletes_have_paused) {
  delete_row(0);
  clock.time += 2s;
  BOOST_TEST(!is_due(garbage));
  clock.time += 1s;
  BOOST_TEST(is_due(garbage));
  BOOST_TEST(!is_due(garbage));
}

BOOST_AUTO_TEST_CASE(steady_deletes_put_it_off_for_half_a_minute_at_most) {
  std::vector<int> due_at;
  for (int second = 0; second < 60; ++second, clock.time += 1s) {
    delete_row(second);
    if (is_due(garbage)) due_at.push_back(second);
  }
  BOOST_TEST(due_at == (std::vector{30}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(it_waits_for_a_snapshot_that_can_see_the_rows) {
  const effects row{{}, {{column::rows, "rows0", "stored"}}};
  data.write(std::array{&row}, /*sync=*/false);
  database::snapshot earlier = data.take_snapshot();
  delete_row(0);
  clock.time += 1min;
  BOOST_TEST(!is_due(garbage));
  earlier.reset();
  BOOST_TEST(is_due(garbage));
}

BOOST_AUTO_TEST_CASE(it_is_remembered_across_a_restart) {
  delete_row(0);
  garbage_map reread(data);
  clock.time += 3s;
  BOOST_TEST(is_due(reread));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
