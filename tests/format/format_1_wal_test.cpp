// A store of format 1 has its latest writes in RocksDB's own log, and no commit log yet.

#include "format/sample.hpp"
#include "runtime/rig.hpp"

#include "rocks/rocksdb_compat.hpp"
#include "rows/sharding.hpp"

#include <fstream>

namespace tablecast::testing {
namespace {

namespace fs = std::filesystem;

/// The sample, as if it had taken more inserts before it was killed.
struct killed_store : rig {
  explicit killed_store(std::size_t inserts) {
    settings = {.balancing = {.enabled = false}, .log = {}};
    const fs::path unpacked = samples.path() / "store";
    unpack_sample("format-1.tar.gz", samples.path());
    fs::copy(unpacked, directory.path(), fs::copy_options::recursive);
    open();
    const auto [key, pool] = place_of_new_rows();
    crash(/*power_was_cut=*/false);
    add_to_log(unpacked / "pools" / pool, key, inserts);
    log = largest_log_in(unpacked / "pools" / pool);
  }

  std::pair<std::string, std::string> place_of_new_rows() const {
    const table_id table = id_of("hashed");
    std::pair<std::string, std::string> place;
    with_node([&](const node& open) {
      const shard_ref shard{table, shard_of(*open.context().map.table(table), "new!").value()};
      place = {row_key_of(shard, "new!", ""),
               open.context().map.range_at(shard, "new!")->home->name()};
    }).value();
    return place;
  }

  /// Writes as the first release did, and flushes nothing.
  static void add_to_log(const fs::path& pool, const std::string& key, std::size_t inserts) {
    rocksdb::Options options;
    options.avoid_flush_during_recovery = true;
    const std::vector<rocksdb::ColumnFamilyDescriptor> columns = {
        {rocksdb::kDefaultColumnFamilyName, options}, {"rows", options}, {"log", options}};
    std::vector<rocksdb::ColumnFamilyHandle*> handles;
    std::unique_ptr<rocksdb::DB> db;
    BOOST_REQUIRE(open_into(db, [&](auto* opened) {
                    return rocksdb::DB::Open(options, pool, columns, &handles, opened);
                  }).ok());
    const entity added = sized_entity("", "", 10'000);
    std::string stored = record::of(added).encode();
    stamp_record(stored, std::chrono::sys_days(std::chrono::year(2026) / 1 / 1));
    for (std::size_t i = 0; i < inserts; ++i)
      BOOST_REQUIRE(db->Put({}, handles[1], key + std::to_string(i), stored).ok());
    for (auto* each : handles) db->DestroyColumnFamilyHandle(each);
  }

  static fs::path largest_log_in(const fs::path& pool) {
    fs::path largest;
    for (const fs::path& each : fs::directory_iterator(pool)) {
      if (each.extension() == ".log" && (largest.empty() || file_size(each) > file_size(largest)))
        largest = each;
    }
    return largest;
  }

  /// Puts the store of format 1 in the rig's directory again.
  void reset() {
    for (const fs::path& each : fs::directory_iterator(directory.path())) remove_all(each);
    fs::copy(samples.path() / "store", directory.path(), fs::copy_options::recursive);
  }

  std::uint64_t inserts_kept() {
    const store db = open();
    BOOST_TEST(db.open_table("ranged")->count().value() == 5U);
    return db.open_table("hashed")->count(prop("PartitionKey") == "new!").value();
  }

  scratch_directory samples;
  fs::path log;
};

BOOST_AUTO_TEST_SUITE(format_1_wal)

BOOST_AUTO_TEST_CASE(a_log_that_is_larger_than_the_write_buffers_is_kept_whole) {
  killed_store killed(5000);
  killed.settings.memory_budget = 16 << 20;
  killed.reset();
  BOOST_TEST(killed.inserts_kept() == 5000U);
  killed.crash(/*power_was_cut=*/true);
  BOOST_TEST(killed.inserts_kept() == 5000U);
}

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_of_the_migration_loses_nothing) {
  killed_store killed(20);
  std::size_t steps = 0;
  std::size_t steps_allowed = SIZE_MAX;
  std::mutex mutex;
  killed.disk.before_each_step([&] {
    const std::lock_guard lock(mutex);
    if (steps++ == steps_allowed) killed.disk.die();
  });
  const auto allow = [&](std::size_t count) {
    const std::lock_guard lock(mutex);
    steps = 0;
    steps_allowed = count;
  };

  killed.disk.tear_writes(test_seed());
  bool has_died = true;
  std::size_t crashes = 0;
  for (std::size_t step = 0; has_died; step += amount(3, 1), ++crashes) {
    killed.reset();
    allow(step);
    const result<void> written = capture_all<void>(
        [&] { killed.open().open_table("hashed")->insert({"new!", "after"}).value(); });
    has_died = killed.disk.is_dead();
    allow(SIZE_MAX);
    killed.crash(/*power_was_cut=*/crashes % 2 == 0);

    const std::uint64_t kept = killed.inserts_kept();
    BOOST_TEST_REQUIRE((kept == 21 || (kept == 20 && !written)), "step " << step);
    killed.crash(/*power_was_cut=*/true);
  }
  BOOST_TEST(crashes > 30U);
}

BOOST_AUTO_TEST_CASE(a_last_write_that_ends_in_zeros_is_dropped) {
  killed_store killed(20);
  std::fstream(killed.log).seekp(-700, std::ios::end) << std::string(3000, '\0');
  killed.reset();
  killed.settings.read_only = true;
  BOOST_TEST(killed.inserts_kept() == 19U);
  killed.settings.read_only = false;
  BOOST_TEST(killed.inserts_kept() == 19U);
}

BOOST_AUTO_TEST_CASE(damage_is_refused) {
  killed_store killed(20);
  std::ifstream in(killed.log);
  const std::string sound(std::istreambuf_iterator<char>(in), {});
  const std::size_t last_length = (sound.size() / 32'768 * 32'768) + 4;
  const std::pair<std::size_t, std::string> harms[] = {
      {sound.size() / 2, "damage"},
      {sound.size() / 2, std::string(20'000, '\0')},
      {sound.size() - 100, "damage"},
      {last_length, "\xff\x7f"},
      {last_length, std::string(3, '\0')}};
  for (const auto& [place, bytes] : harms) {
    std::ofstream(killed.log) << std::string(sound).replace(place, bytes.size(), bytes);
    killed.reset();
    BOOST_TEST(fails_with(store::open(killed.directory.path()), errc::corruption, "damaged"),
               place);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
