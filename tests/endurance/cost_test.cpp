// Memory and disk space follow the job: no batch outgrows the budget, and deleted bytes come back.

#include <tablecast/tablecast.hpp>

#include "support/process_usage.hpp"
#include "support/testing.hpp"

#include <fmt/format.h>

namespace tablecast::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// For a budget of 64 MiB, as docs/configuration.md states it.
constexpr double resident_mib_max = (1.25 * 64) + 128;

struct small_store {
  void reopen() {
    db.close();
    db = store::open(directory.path(), settings).value();
    rows = db.open_table("rows").value();
  }

  /// Of about this many KiB, which do not compress.
  entity large_entity(std::size_t number, std::size_t kibibytes) {
    entity made("p", fmt::format("{:06}", number), {{"n", static_cast<int>(number)}});
    for (std::size_t left = kibibytes; left > 0; left -= std::min<std::size_t>(left, 60)) {
      std::vector<std::uint64_t> words(128 * std::min<std::size_t>(left, 60));
      std::ranges::generate(words, std::ref(random));
      const auto bytes = std::as_bytes(std::span(words));
      made[fmt::format("b{}", left)] = binary(bytes.begin(), bytes.end());
    }
    return made;
  }

  void fill(std::size_t count, std::size_t kibibytes) {
    for (std::size_t i = 0; i < count; ++i) rows.insert(large_entity(i, kibibytes)).value();
  }

  static entity tagged_entity(std::size_t number, std::size_t tags) {
    std::string array = "[0";
    for (std::size_t i = 1; i < tags; ++i) array += fmt::format(",{}", i);
    return {std::string(100, 'p'), fmt::format("{:0100}", number), {{"tags", array + "]"}}};
  }

  static void check_memory(const examples::peak_memory& memory) {
    BOOST_TEST_MESSAGE("resident memory reached " << memory.mib() << " MiB");
    if (!is_sanitized) BOOST_TEST(memory.mib() < resident_mib_max);
  }

  /// With the reserve.
  double stored_mib() const {
    double bytes = 0;
    for (const auto& each : fs::directory_iterator(directory.path() / "pools/default")) {
      std::error_code deleted;
      if (const auto size = each.file_size(deleted); !deleted) bytes += static_cast<double>(size);
    }
    return bytes / (1 << 20);
  }

  void check_space_comes_back() const {
    BOOST_TEST(eventually([&] { return stored_mib() < 12; }), stored_mib() << " MiB are left");
  }

  const examples::peak_memory before_opening;  // It gives back what earlier tests have freed.
  const scratch_directory directory;
  const options settings{.durability = durability::buffered, .memory_budget = 64 << 20};
  store db = store::open(directory.path(), settings).value();
  table rows = db.create_table("rows").value();
  std::mt19937_64 random = seeded_random();
};

BOOST_FIXTURE_TEST_SUITE(memory_use, small_store)

BOOST_AUTO_TEST_CASE(a_backfill_of_long_arrays) {
  for (std::size_t i = 0; i < amount(80, 800); ++i) rows.insert(tagged_entity(i, 5000)).value();
  const examples::peak_memory memory;
  rows.create_index("global", {.on = {"tags[]"}, .include_all = true}, 10min).value();
  rows.wait_for_index("global", {}, 10min).value();
  rows.create_index("local", {.on = {"tags[]"}, .local = true}, 10min).value();
  rows.wait_for_index("local", {}, 10min).value();
  check_memory(memory);
}

BOOST_AUTO_TEST_CASE(a_transaction_of_long_arrays) {
  constexpr std::size_t count = 60;
  rows.create_index("tags", {.on = {"tags[]"}}).value();
  transaction group;
  for (std::size_t i = 0; i < count; ++i) group.insert(tagged_entity(i, 3000));
  const examples::peak_memory memory;
  rows.commit(group).value();
  rows.wait_for_index("tags", {}, 10min).value();
  check_memory(memory);

  BOOST_TEST(rows.count(prop("tags").has(2999)).value() == count);
  // Reading each entity once for each of its rows would take many minutes.
  std::size_t found = 0;
  for (const entity& each : rows.query({}, {.index = "tags"}))
    BOOST_TEST(each.row_key == tagged_entity(found++, 1).row_key);
  BOOST_TEST(found == count);
}

BOOST_AUTO_TEST_CASE(a_stream_of_large_transactions_with_a_feed) {
  rows.enable_feed(1h).value();
  const examples::peak_memory memory;
  for (std::size_t round = 0; round < amount(30, 300); ++round) {
    transaction group;
    for (std::size_t i = 0; i < 100; ++i) group.insert(large_entity((1000 * i) + round, 38));
    rows.commit(group).value();
  }
  check_memory(memory);
}

BOOST_AUTO_TEST_CASE(erasing_large_entities) {
  const std::size_t count = amount(300, 2000);
  fill(count, 900);
  rows.enable_feed(1h).value();
  const examples::peak_memory memory;
  BOOST_TEST(rows.erase_partition("p").value() == count);
  check_memory(memory);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(disk_use, small_store)

BOOST_AUTO_TEST_CASE(a_drop_gives_its_space_back) {
  fill(4000, 10);
  BOOST_TEST(stored_mib() > 40);
  db.drop_table("rows").value();
  check_space_comes_back();
}

BOOST_AUTO_TEST_CASE(a_large_delete_gives_its_space_back_once_no_loop_can_see_the_rows) {
  fill(400, 100);
  reopen();
  {
    auto loop = rows.query({}, {.page_size = 1});
    BOOST_TEST(loop.begin()->row_key == "000000");
    BOOST_TEST(rows.erase_all(prop("n") >= 10).value() == 390U);
    BOOST_TEST(stored_mib() > 40);
  }
  check_space_comes_back();
  BOOST_TEST(rows.count().value() == 10U);
}

BOOST_AUTO_TEST_CASE(a_trimmed_change_log_gives_its_space_back) {
  rows.enable_feed(1h).value();
  for (int i = 0; i < 200; ++i) rows.insert_or_replace(large_entity(0, 100)).value();
  reopen();
  BOOST_TEST(stored_mib() > 30);
  rows.enable_feed(1ms).value();
  check_space_comes_back();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
