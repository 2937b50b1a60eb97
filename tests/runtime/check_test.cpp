// `check` on stores that are damaged in each way that it looks for, and the problems of a live one.

#include "rows/sharding.hpp"
#include "runtime/rig.hpp"
#include "stored_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace tablecast::testing {
namespace {

struct sound_store : rig {
  sound_store() {
    films.create_index("by-year", {{"year"}}).value();
    films.create_view("years", {{"year"}}).value();
    films.insert({"Crime", "Heat", {{"year", 1995}}}).value();
    films.insert({"Western", "Unforgiven", {{"year", 1992}}}).value();
    BOOST_REQUIRE(faults().empty());
  }

  store open_with_two_pools() {
    settings = {.pools = {{"one"}, {"two"}}, .balancing = {.enabled = false}, .log = {}};
    return open();
  }

  std::string faults() const { return fmt::to_string(fmt::join(db.admin().check()->faults, "\n")); }

  /// Writes straight to a pool. `damage` is given the table's first shard.
  void tamper(const char* pool, const char* table,
              const std::function<effects(shard_ref)>& damage) const {
    with_node([&](const node& open) {
      const range_map& map = open.context().map;
      map.pool(map.catalog()->pool(pool).id)
          ->apply(damage({map.table_or_index(table)->id, 0}))
          .get();
    }).value();
  }

  static effects row(shard_ref shard, const char* partition, std::optional<std::string> stored) {
    return {{}, {{column::rows, row_key_of(shard, partition, "Heat"), std::move(stored)}}};
  }

  store db = open_with_two_pools();
  table films = db.create_table("films", {.split_points = {"M"}, .pool = "one"}).value();
  const std::string empty_record = record().encode();
};

boost::test_tools::assertion_result says(const std::string& text, std::string_view words) {
  boost::test_tools::assertion_result verdict(text.find(words) != std::string::npos);
  verdict.message() << "got " << text;
  return verdict;
}

std::set<std::filesystem::path> files_of_rows(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const std::filesystem::path& each : std::filesystem::directory_iterator(folder)) {
    // A table file names its column family.
    std::ifstream in(each);
    const std::string bytes(std::istreambuf_iterator<char>(in), {});
    if (each.extension() == ".sst" && bytes.find("rows") != std::string::npos) files.insert(each);
  }
  return files;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checking, sound_store)

BOOST_AUTO_TEST_CASE(a_sound_store_is_counted) {
  const check_report found = db.admin().check().value();
  BOOST_TEST(found.tables == 1U);
  BOOST_TEST(found.entities == 2U);
  BOOST_TEST(found.indexes == 2U);
}

BOOST_AUTO_TEST_CASE(a_scan_never_passes_over_a_damaged_file) {
  const scratch_directory place;
  {
    const database_resources resources(16 << 20);
    database data(place.path(), resources, open_mode::create_if_missing);
    std::atomic<bool> never = false;
    for (const char* key : {"a", "b", "c"}) {
      const effects row{{}, {{column::rows, key, ""}}};
      data.write(std::array{&row}, /*sync=*/false);
      data.reclaim(column::rows, {key, key}, never);
    }
  }
  const std::set<std::filesystem::path> files = files_of_rows(place.path());
  BOOST_REQUIRE(files.size() == 3U);
  std::fstream(*std::next(files.begin()), std::ios::in | std::ios::out).seekp(4).put('?');

  const database_resources uncached(16 << 20);
  const database data(place.path(), uncached, open_mode::existing);
  for (const direction order : {direction::ascending, direction::descending}) {
    const auto scanned = detail::capture<void>([&] {
      data.scan(column::rows, {"", "z"}, order, {},
                [](auto /*key*/, auto /*row*/) { return true; });
    });
    BOOST_TEST(fails_with(scanned, errc::corruption, ".sst"));
  }
}

BOOST_AUTO_TEST_CASE(a_flipped_byte_in_a_file_is_named) {
  for (int i = 0; i < 100; ++i)
    films.insert(sized_entity("Drama", std::to_string(i), 2000)).value();
  db.close();  // An open store may replace the file with a sound copy at any moment.
  const std::filesystem::path largest =
      std::ranges::max(files_of_rows(directory.path() / "pools/one"), {},
                       [](const std::filesystem::path& each) { return file_size(each); });
  std::fstream file(largest, std::ios::in | std::ios::out | std::ios::binary);
  const auto flipped = static_cast<char>(file.seekg(100).peek() ^ 1);
  file.seekp(100).put(flipped).flush();
  db = open();
  BOOST_TEST(says(faults(), largest.filename().string()));
}

BOOST_AUTO_TEST_CASE(keys_that_no_range_has_are_named) {
  tamper("one", "films", [](shard_ref shard) {
    effects changes;
    erase_descriptor(changes, {{shard, "M"}});
    return changes;
  });
  BOOST_TEST(says(faults(), "key 'M' in shard 0 of table films: no range does"));
}

BOOST_AUTO_TEST_CASE(keys_that_two_ranges_have_are_named) {
  tamper("two", "films", [](shard_ref shard) {
    effects changes;
    put_descriptor(changes, {{shard, "T"}});
    return changes;
  });
  BOOST_TEST(says(faults(), "key 'T' in shard 0 of table films: two ranges do"));
}

BOOST_AUTO_TEST_CASE(an_entity_outside_its_pools_ranges_is_named) {
  tamper("two", "films", [&](shard_ref shard) { return row(shard, "Crime", empty_record); });
  BOOST_TEST(faults() ==
             "pool two: entity (PartitionKey 'Crime', RowKey 'Heat') of table films lies outside "
             "the pool's ranges");
}

BOOST_AUTO_TEST_CASE(an_entity_in_the_wrong_shard_is_named) {
  db.create_table("hashed", {.sharding = sharding::hash, .shards = 1000, .pool = "one"}).value();
  tamper("one", "hashed", [&](shard_ref shard) { return row(shard, "Crime", empty_record); });
  BOOST_TEST(says(faults(), "of table hashed lies in shard 0, which is not its own"));
}

BOOST_AUTO_TEST_CASE(an_entity_that_cannot_be_read_is_named) {
  tamper("one", "films", [&](shard_ref shard) { return row(shard, "Crime", "\1junk"); });
  BOOST_TEST(
      says(faults(),
           "pool one: entity (PartitionKey 'Crime', RowKey 'Heat') of table films cannot be read"));
}

BOOST_AUTO_TEST_CASE(an_index_and_a_view_that_differ_from_their_table_are_named) {
  tamper("one", "films", [&](shard_ref shard) { return row(shard, "Crime", std::nullopt); });
  BOOST_TEST(says(faults(),
                  "index by-year of table films: entity (PartitionKey 'Crime', RowKey 'Heat') has "
                  "a surplus row"));
  BOOST_TEST(
      says(faults(), "view years of table films: entity (PartitionKey 'Crime', RowKey 'Heat')"));
  for (const char* each : {"by-year", "years"}) films.rebuild_index(each).value();
  BOOST_TEST(faults().empty());
}

BOOST_AUTO_TEST_CASE(a_pool_that_fails_is_a_problem_and_is_logged) {
  const auto logged = std::make_shared<std::atomic<bool>>();
  settings.upkeep.interval = std::chrono::milliseconds(10);
  settings.log = [logged](const log_record& record) {
    if (record.level == log_level::error && record.event == "problem") *logged = true;
  };
  db = open();
  disk.die();
  BOOST_TEST(fails_with(db.open_table("films")->insert({"Crime", "Casino"}), errc::io_error));
  const std::vector<problem> problems = db.admin().metrics()->problems;
  BOOST_TEST(problems.at(0).subject == "pool one");
  BOOST_TEST(problems.at(0).stops_writes);
  BOOST_TEST(eventually([&] { return logged->load(); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
