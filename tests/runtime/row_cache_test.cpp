// The cache of rows, and reads and writes of rows that are in no cache.

#include "rig.hpp"

#include "rocks/cached_rows.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace tablecast::testing {
namespace {

struct small_cache {
  static constexpr std::size_t budget = 4 << 20;

  bool has(std::string_view key) { return static_cast<bool>(lookup(key).find()); }
  cached_rows::lookup lookup(std::string_view key) { return {rows, key}; }
  void read(std::string_view key) { lookup(key).offer(std::string(1000, 'r')); }

  void write(const effects& changes, const std::function<void()>& meanwhile = [] {}) {
    const std::array batch{&changes};
    const cached_rows::write under_way(rows, batch);
    meanwhile();
    under_way.refill();
  }

  const database_resources resources{budget};
  cached_rows rows{resources.rows()};
};

BOOST_AUTO_TEST_SUITE(row_cache_suite)

BOOST_FIXTURE_TEST_CASE(a_write_changes_only_its_own_rows, small_cache) {
  for (const char* key : {"kept", "changed", "deleted"}) read(key);
  effects changes{{},
                  {{column::rows, "changed", "first"},
                   {column::rows, "changed", "second"},
                   {column::rows, "deleted", std::nullopt}}};
  for (int i = 0; i < 50'000; ++i) changes.changes.push_back({column::rows, std::to_string(i), ""});
  write(changes, [&] { BOOST_TEST((has("kept") && !has("changed"))); });
  BOOST_TEST(has("kept"));
  BOOST_TEST(lookup("changed").find().bytes == "second");
  BOOST_TEST((!has("deleted") && !has("7")));
}

BOOST_FIXTURE_TEST_CASE(a_read_that_a_write_overlaps_is_not_kept, small_cache) {
  const effects change{{}, {{column::rows, "row", "new"}}};
  const effects erasure{{{column::rows, {"a", "z"}}}, {}};
  for (const effects& each : {change, erasure}) {
    const cached_rows::lookup before = lookup("row");
    std::optional<cached_rows::lookup> during;
    write(each, [&] {
      during.emplace(rows, "row");
      read("row");
    });
    before.offer("old");
    during->offer("old");
    BOOST_TEST(!has("row"));
    read("row");
    BOOST_TEST(has("row"));
    write(erasure);
    BOOST_TEST(!has("row"));
  }
}

BOOST_FIXTURE_TEST_CASE(it_keeps_to_its_budget_and_keeps_what_is_read_often, small_cache) {
  read("popular");
  for (int i = 0; i < 20'000; ++i) {
    read(std::to_string(i));
    BOOST_TEST_REQUIRE(has("popular"));
  }
  std::size_t kept = 0;
  for (int i = 0; i < 20'000; ++i) kept += has(std::to_string(i)) ? 1 : 0;
  BOOST_TEST(kept * 1000 < budget);
}

BOOST_FIXTURE_TEST_CASE(databases_do_not_see_each_others_rows, small_cache) {
  cached_rows other(resources.rows());
  read("row");
  BOOST_TEST(!cached_rows::lookup(other, "row").find());
}

BOOST_AUTO_TEST_CASE(lookups_in_memory_leave_the_rows_that_only_the_disk_has) {
  const scratch_directory directory;
  const database_resources resources(16 << 20);
  database data(directory.path(), resources, open_mode::create_if_missing);
  std::mt19937_64 random = seeded_random();
  effects rows;
  for (int i = 1000; i < 2000; ++i) {
    std::string row(5000, '\0');
    for (char& each : row) each = static_cast<char>(random());
    rows.changes.push_back({column::rows, std::to_string(i), std::move(row)});
  }
  data.write(std::array<const effects*, 1>{&rows}, /*sync=*/true);
  std::atomic<bool> never = false;
  data.reclaim(column::rows, {"1", "2"}, never);
  // This loads the indexes and filters.
  for (int i = 1000; i < 2000; i += 10) BOOST_REQUIRE(data.get(column::rows, std::to_string(i)));
  for (const std::filesystem::path& each : std::filesystem::directory_iterator(directory.path())) {
    if (each.extension() != ".sst") continue;
    const int file = ::open(each.c_str(), O_RDONLY | O_CLOEXEC);
    BOOST_REQUIRE(::posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
    ::close(file);
  }

  // The kernel may finish some of the reads that it starts before it gives up on them.
  std::vector<database::row_lookup> lookups;
  for (int i = 1005; i < 2000; i += 10) lookups.push_back({std::to_string(i)});
  BOOST_TEST(!data.look_up(lookups, read_tier::memory));
  BOOST_TEST(data.look_up(lookups, read_tier::any));
  for (const auto& each : lookups)
    BOOST_TEST((each.row == rows.changes.at(std::stoi(each.key) - 1000).value));
}

// After an opening, no block is in memory, so the first look of each write finds nothing.
BOOST_FIXTURE_TEST_CASE(conditions_hold_for_rows_that_must_be_read_from_the_disk, rig) {
  const auto row = [](int number) { return sized_entity("p", std::to_string(number), 5000); };
  for (int file = 0; file < 3; ++file) {
    const table rows = open().ensure_table("rows").value();
    for (int i = file; i < 90; i += 3) rows.insert(row(i)).value();
  }
  const table rows = open().open_table("rows").value();
  for (int i = 0; i < 90; i += 3) {
    BOOST_TEST(fails_with(rows.insert(row(i)), errc::already_exists));
    const auto refused = rows.commit(transaction().insert(row(100)).insert(row(i + 1)));
    BOOST_TEST((refused.error() == errc::already_exists && refused.error().operation() == 1U));
    rows.commit(transaction().insert(row(200 + i)).merge({"p", std::to_string(i + 2), {{"n", i}}}))
        .value();
    BOOST_TEST(rows.get("p", std::to_string(i + 2))->properties.size() == 2U);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
