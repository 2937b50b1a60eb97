// The limit on open files is the process's real one.

#include "rig.hpp"
#include "rocks/database.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace tablecast::testing {
namespace {

struct few_descriptors {
  static constexpr int limit = 256;

  few_descriptors() {
    ::getrlimit(RLIMIT_NOFILE, &before);
    const rlimit lowered{limit, before.rlim_max};
    BOOST_REQUIRE(::setrlimit(RLIMIT_NOFILE, &lowered) == 0);
  }

  ~few_descriptors() {
    give_back();
    ::setrlimit(RLIMIT_NOFILE, &before);
  }

  /// Returns how many were free.
  std::size_t take_all() {
    for (int next = ::dup(STDERR_FILENO); next >= 0; next = ::dup(STDERR_FILENO))
      taken.push_back(next);
    return taken.size();
  }

  void give_back() {
    for (const int each : std::exchange(taken, {})) ::close(each);
  }

  const options settings{.durability = durability::buffered,
                         .memory_budget = 16 << 20,
                         .balancing = {.enabled = false},
                         .log = {}};
  scratch_directory directory;
  rlimit before{};
  std::vector<int> taken;
};

BOOST_FIXTURE_TEST_SUITE(descriptors, few_descriptors)

BOOST_AUTO_TEST_CASE(pools_keep_to_half_of_them) {
  const std::size_t free_before = take_all();
  give_back();
  const store db = store::open(directory.path(), settings).value();
  result<void> added;
  int pools = 0;
  while ((added = db.admin().add_pool({"p" + std::to_string(pools)}))) ++pools;
  BOOST_TEST(fails_with(added, errc::limit_reached, "ulimit -n"));
  BOOST_TEST(pools == (limit / 2 / 10) - 2);  // The catalog and the default pool need ten too.

  for (int pool = 0; pool < pools; ++pool) {
    const std::string number = std::to_string(pool);
    const table rows = db.create_table("rows" + number, {.pool = "p" + number}).value();
    for (int row = 0; row < 80; ++row)
      rows.insert(sized_entity("p", std::to_string(100 + row), 30'000)).value();
    BOOST_TEST(rows.count().value() == 80U);
  }
  BOOST_TEST(free_before - take_all() <= std::size_t{limit / 2});
}

BOOST_AUTO_TEST_CASE(writes_go_on_once_there_are_some_again) {
  store db = store::open(directory.path(), settings).value();
  const table rows = db.create_table("rows").value();
  std::size_t written = 0;
  const auto insert = [&] {
    const auto outcome = rows.insert(sized_entity("p", std::to_string(written), 30'000));
    written += outcome ? 1 : 0;
    return outcome;
  };
  for (int round = 0; round < 2; ++round) {
    take_all();
    result<etag> outcome = insert();
    while (outcome) outcome = insert();
    BOOST_TEST(fails_with(outcome, errc::io_error, "Too many open files"));
    give_back();
    BOOST_REQUIRE(eventually([&] { return !insert().error(); }));
  }
  db.close();
  db = store::open(directory.path(), settings).value();
  BOOST_TEST(db.open_table("rows")->count().value() == written);
}

BOOST_AUTO_TEST_CASE(a_store_closes_while_there_are_none) {
  const store db = store::open(directory.path(), settings).value();
  const table rows = db.create_table("rows").value();
  take_all();
  std::size_t written = 0;
  while (rows.insert(sized_entity("p", std::to_string(written), 30'000))) ++written;
  db.close();
  give_back();
  BOOST_TEST(store::open(directory.path(), settings)->open_table("rows")->count().value() ==
             written);
}

BOOST_AUTO_TEST_CASE(a_scan_that_cannot_open_a_file_is_whole_or_fails) {
  database_resources resources(16 << 20);
  resources.set_pool_count(limit);
  database data(directory.path(), resources, open_mode::create_if_missing);
  data.follow_budgets();
  std::atomic<bool> never = false;
  constexpr int files = 30;
  for (int file = 0; file < files; ++file) {
    const std::string key = std::to_string(100 + file);
    const effects row{{}, {{column::rows, key, ""}}};
    data.write(std::array{&row}, /*sync=*/false);
    data.reclaim(column::rows, {key, key}, never);
  }

  // The scan's first file is open by the time that the descriptors run out.
  int seen = 0;
  const auto scanned = detail::capture<void>([&] {
    data.scan(column::rows, {"", "z"}, direction::ascending, {}, [&](auto /*key*/, auto /*row*/) {
      take_all();
      return ++seen > 0;
    });
  });
  BOOST_TEST(seen < files);
  BOOST_TEST(fails_with(scanned, errc::io_error, "Too many open files"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
