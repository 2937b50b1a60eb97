// The table files that RocksDB writes, and a disk that fails while it compacts them.

#include "host/compaction_queue.hpp"
#include "pool/pool.hpp"
#include "rocks/database.hpp"
#include "rocks/rocksdb_compat.hpp"
#include "support/faulty_disk.hpp"
#include "support/testing.hpp"

#include <array>
#include <fstream>
#include <future>
#include <set>

namespace tablecast::testing {
namespace {

/// Stores the rows "a" and "z" in a table file, and compacts after erasing `erased`. Each step of
/// that fails in turn, and then the power is cut. Returns what was left of "z" each time.
std::vector<std::optional<std::string>> compact_with_each_step_failing(const key_interval& erased) {
  const effects rows{{}, {{column::rows, "a", "first"}, {column::rows, "z", "last"}}};
  const effects erasure{{{column::rows, erased}}, {}};
  const key_interval all{"a", "zz"};
  std::atomic<bool> never = false;
  std::vector<std::optional<std::string>> left;
  for (bool has_failed = true; has_failed;) {
    const scratch_directory directory;
    faulty_disk disk;
    const database_resources resources(16 << 20, {disk.env()});
    {
      database data(directory.path(), resources, open_mode::create_if_missing);
      data.write(std::array{&rows}, /*sync=*/true);
      data.reclaim(column::rows, all, never);
      data.write(std::array{&erasure}, /*sync=*/true);
      disk.plan(faulty_disk::mishap::failure, left.size());
      data.reclaim(column::rows, all, never);
      has_failed = !disk.has_plan();
      disk.die();
    }
    disk.revive(/*power_was_cut=*/true);
    const database reopened(directory.path(), resources, open_mode::existing);
    BOOST_TEST(!reopened.get(column::rows, "a"));
    left.push_back(reopened.get(column::rows, "z"));
  }
  BOOST_TEST(left.size() > 4U);
  return left;
}

BOOST_AUTO_TEST_SUITE(compaction_suite)

BOOST_AUTO_TEST_CASE(a_failure_to_write_an_empty_table_file_does_not_abort) {
  for (const auto& last : compact_with_each_step_failing({"a", "zz"})) BOOST_TEST(!last);
}

BOOST_AUTO_TEST_CASE(a_small_table_file_that_failed_does_not_replace_its_sources) {
  for (const auto& last : compact_with_each_step_failing({"a", "b"}))
    BOOST_TEST(last.value_or("") == "last");
}

// RocksDB 7.8 writes this format by default, so this can fail only under a later release.
BOOST_AUTO_TEST_CASE(table_files_have_the_format_that_the_oldest_supported_rocksdb_reads) {
  const scratch_directory directory;
  const database_resources resources(16 << 20);
  database data(directory.path(), resources, open_mode::create_if_missing);
  const effects row{{}, {{column::rows, "a", "value"}}};
  data.write(std::array{&row}, /*sync=*/true);
  std::atomic<bool> never = false;
  data.reclaim(column::rows, {"a", "b"}, never);

  std::set<int> versions;
  for (const auto& file : std::filesystem::directory_iterator(directory.path())) {
    if (file.path().extension() != ".sst") continue;
    // A table file ends with its version in four bytes, and a magic number in eight.
    versions.insert(std::ifstream(file.path()).seekg(-12, std::ios::end).get());
  }
  BOOST_TEST(versions == std::set{5}, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(damage_that_it_finds_fails_later_writes_as_corruption) {
  const scratch_directory directory;
  pool_context context{database_resources(16 << 20), stamp_clock(), durability::synced, 1 << 20};
  pool damaged({1, "pool", 1}, directory.path(), context, open_mode::create_if_missing);
  const effects row{{}, {{column::rows, row_key_of({1, 0}, "p", "r"), "value"}}};
  std::atomic<bool> never = false;
  const auto compact = [&] {
    const_cast<database&>(damaged.data()).reclaim(column::rows, region::of_table(1).keys(), never);
  };
  damaged.apply(row).get();
  compact();
  for (const auto& file : std::filesystem::directory_iterator(directory.path())) {
    if (file.path().extension() == ".sst") std::fstream(file.path()) << "damage";
  }
  context.resources.cache()->EraseUnRefEntries();  // Or the sound block would be found there.
  damaged.apply(row).get();
  compact();
  BOOST_TEST(fails_with(detail::capture<void>([&] { damaged.apply(row).get(); }), errc::corruption,
                        "was not made"));
}

// A full disk can keep compactions from ending, while small flushes still fit.
BOOST_AUTO_TEST_CASE(writes_go_on_though_no_compaction_ends) {
  const scratch_directory directory;
  const database_resources resources(16 << 20);
  database data(directory.path(), resources, open_mode::create_if_missing);
  // It is static, since the threads may wake only after the test has ended.
  static std::atomic<bool> holds_threads;
  holds_threads = true;
  rocksdb::Env& env = resources.env();
  for (int i = 0; i < env.GetBackgroundThreads(rocksdb::Env::LOW); ++i)
    env.Schedule([](void* /*argument*/) { holds_threads.wait(true); }, nullptr, rocksdb::Env::LOW);

  constexpr int files = 40;  // By default, RocksDB stops all writes at 36.
  for (int i = 0; i < files; ++i) {
    const effects row{{}, {{column::rows, "a", std::to_string(i)}}};
    data.write(std::array{&row}, /*sync=*/false);
    data.make_checkpoint();
  }
  BOOST_TEST(data.is_behind());
  BOOST_TEST(data.get(column::rows, "a").value_or("") == std::to_string(files - 1));
  holds_threads = false;
  holds_threads.notify_all();
}

BOOST_AUTO_TEST_CASE(a_pool_whose_disk_hangs_keeps_no_other_from_giving_space_back) {
  const scratch_directory directory;
  faulty_disk disk;
  pool_context context{database_resources(16 << 20, {disk.env()}), stamp_clock(),
                       durability::synced, 1 << 20};
  const key_interval keys = region::of_table(1).keys();
  const auto pool_with_garbage = [&](pool_id id, const std::string& name) {
    auto made = std::make_shared<replica>(pool_label{id, name, id}, directory.path() / name,
                                          context, open_mode::create_if_missing);
    const auto two_rows = [](const std::optional<std::string>& value, std::size_t deleted_bytes) {
      return effects{{},
                     {{column::rows, row_key_of({1, 0}, "p", "a"), value},
                      {column::rows, row_key_of({1, 0}, "p", "b"), value}},
                     deleted_bytes};
    };
    const effects written = two_rows("value", 0);
    made->write({&written}, /*sync=*/true);
    made->data().make_checkpoint();
    const effects deleted = two_rows(std::nullopt, 2 << 20);
    made->write({&deleted}, /*sync=*/true);
    BOOST_TEST_REQUIRE(made->data().stored_bytes(column::rows, keys) > 0U);
    return made;
  };
  const replica_ptr hung = pool_with_garbage(1, "hung");
  const replica_ptr sound = pool_with_garbage(2, "sound");

  const std::unique_ptr<executor> workers = make_thread_pool();
  compaction_queue compactions(*workers);
  const std::uint64_t before = sound->data().version();
  disk.hold_syncs("hung");
  auto finished = std::async(std::launch::async, [&] { compactions.finish({hung, sound}).get(); });
  BOOST_TEST(eventually([&] { return disk.is_holding_a_sync(); }));
  BOOST_TEST(eventually([&] { return sound->data().version() > before; }));
  BOOST_TEST(sound->data().stored_bytes(column::rows, keys) == 0U);
  disk.release_syncs();
  finished.get();
  workers->stop();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
