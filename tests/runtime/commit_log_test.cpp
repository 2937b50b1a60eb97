// What a database keeps of its commit log after a crash, and what it refuses to open.

#include "rocks/database.hpp"
#include "rocks/log_format.hpp"
#include "support/faulty_disk.hpp"
#include "support/testing.hpp"

#include <fmt/format.h>
#include <rocksdb/env.h>

#include <array>
#include <fstream>
#include <future>
#include <iterator>
#include <map>
#include <thread>

namespace tablecast::testing {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& file) {
  std::ifstream in(file);
  return {std::istreambuf_iterator<char>(in), {}};
}

void overwrite(const fs::path& file, std::size_t offset, std::string_view bytes) {
  std::fstream(file).seekp(static_cast<std::streamoff>(offset)) << bytes;
}

/// Its Nth write stores the Nth row, and the Nth entry of another column.
struct logged_database {
  void open() {
    data.reset();
    data.emplace(directory.path(), resources, open_mode::create_if_missing, promised);
  }

  void write(std::size_t number, bool sync = true, std::size_t bytes = 1200) {
    const std::string key = fmt::format("{:06}", number);
    const effects both{{}, {{column::rows, key, std::string(bytes, 'r')}, {column::log, key, key}}};
    data->write(std::array{&both}, sync);
  }

  void crash(bool power_was_cut = false) {
    disk.die();
    data.reset();
    disk.revive(power_was_cut);
  }

  void write_and_crash(std::size_t count) {
    open();
    for (std::size_t i = 0; i < count; ++i) write(i);
    crash();
  }

  /// Opens it, and checks that it has the first writes, whole, and no others.
  std::size_t writes_kept() {
    open();
    std::array<std::size_t, 2> counts{};
    for (const column in : {column::rows, column::log}) {
      std::size_t& count = counts.at(in == column::rows ? 0 : 1);
      data->scan(in, {"", "z"}, direction::ascending, {}, [&](auto key, auto /*value*/) {
        BOOST_TEST_REQUIRE(key == fmt::format("{:06}", count++));
        return true;
      });
    }
    BOOST_TEST_REQUIRE(counts[0] == counts[1]);
    return counts[0];
  }

  result<void> try_to_open() {
    return detail::capture<void>([&] { open(); });
  }

  std::vector<fs::path> segments() const {
    std::vector<fs::path> found;
    for (const std::uint64_t each : segments_in(*resources.files(), directory.path()))
      found.push_back(segment_path(directory.path(), each));
    return found;
  }

  /// The offset of the last block that was written.
  static std::size_t last_block_of(const fs::path& segment) {
    return contents_of(segment).find_last_not_of('\0') / block_bytes * block_bytes;
  }

  const scratch_directory directory;
  faulty_disk disk;
  const database_resources resources{16 << 20, {disk.env()}};
  durability promised = durability::synced;
  std::optional<database> data;
};

BOOST_FIXTURE_TEST_SUITE(commit_log_suite, logged_database)

BOOST_AUTO_TEST_CASE(records_of_any_size_are_replayed_across_segments) {
  const std::size_t sizes[] = {0, 1, 440, 441, 442, 443, 4096, 70'000, 5 << 20, 3};
  open();
  for (std::size_t i = 0; i < std::size(sizes); ++i) write(i, /*sync=*/true, sizes[i]);
  crash(/*power_was_cut=*/true);
  BOOST_TEST(writes_kept() == std::size(sizes));
  for (std::size_t i = 0; i < std::size(sizes); ++i)
    BOOST_TEST((data->get(column::rows, fmt::format("{:06}", i)) == std::string(sizes[i], 'r')));
}

BOOST_AUTO_TEST_CASE(a_batch_has_the_effect_of_its_parts_in_their_order) {
  std::mt19937_64 random = seeded_random();
  const auto any_key = [&] { return std::string(1, static_cast<char>('a' + (random() % 20))); };
  std::map<std::string, std::string> expected;
  std::vector<effects> parts(200);
  std::vector<const effects*> batch;
  for (effects& part : parts) {
    if (const key_interval keys{any_key(), any_key()}; random() % 30 == 0 && keys.low < keys.high) {
      part.erasures.push_back({column::rows, keys});
      expected.erase(expected.lower_bound(keys.low), expected.lower_bound(keys.high));
    }
    const std::string key = any_key();
    part.changes.push_back({column::rows, key, std::nullopt});
    expected.erase(key);
    if (random() % 4 != 0)
      part.changes.push_back({column::rows, key, expected[key] = std::to_string(batch.size())});
    batch.push_back(&part);
  }
  open();
  data->write(batch, /*sync=*/true);
  crash();
  open();
  std::map<std::string, std::string> stored;
  data->scan(column::rows, {"", "z"}, direction::ascending, {},
             [&](auto key, auto value) { return stored.emplace(key, value).second; });
  BOOST_TEST((stored == expected));
}

BOOST_AUTO_TEST_CASE(a_last_write_that_was_torn_anywhere_is_dropped) {
  for (const std::size_t kept_bytes : {0, 1, 300, 512, 1000, 1024, 1500}) {
    write_and_crash(20);
    const fs::path last = segments().back();
    overwrite(last, last_block_of(last) + kept_bytes, std::string(block_bytes - kept_bytes, '\0'));
    BOOST_TEST(writes_kept() == 19U, kept_bytes << " bytes");
    data.reset();
    database::destroy(directory.path(), resources);
  }
}

BOOST_AUTO_TEST_CASE(a_last_write_that_lacks_its_start_is_dropped_for_good) {
  write_and_crash(20);
  const fs::path last = segments().back();
  overwrite(last, last_block_of(last), std::string(frame_bytes, '\0'));
  BOOST_TEST(writes_kept() == 19U);
  write(19, /*sync=*/true, 10);
  crash(/*power_was_cut=*/true);
  BOOST_TEST(writes_kept() == 20U);
  BOOST_TEST(data->get(column::rows, "000019")->size() == 10U);
}

// The same write is made again after the first crash, so the one behind it would fit its numbers.
BOOST_AUTO_TEST_CASE(an_unsynced_write_behind_a_lost_one_never_comes_back) {
  promised = durability::buffered;
  open();
  write(0);
  const fs::path last = segments().back();
  const std::size_t lost = last_block_of(last) + block_bytes;
  for (std::size_t i = 1; i < 6; ++i) write(i, /*sync=*/false, 3700);
  crash();
  overwrite(last, lost, std::string(frame_bytes, '\0'));
  BOOST_TEST(writes_kept() == 1U);
  write(1, /*sync=*/false, 3700);
  crash();
  BOOST_TEST(writes_kept() == 2U);
}

BOOST_AUTO_TEST_CASE(power_cuts_keep_every_synced_write_and_a_prefix_of_the_others) {
  std::mt19937_64 random = seeded_random();
  disk.tear_writes(random());
  std::size_t synced = 0;
  for (int cut = 0; cut < 60; ++cut) {
    promised = random() % 2 == 0 ? durability::synced : durability::buffered;
    // The recovery may be cut short too.
    disk.plan(faulty_disk::mishap::failure, random() % 20);
    std::ignore = try_to_open();
    crash(/*power_was_cut=*/true);

    std::size_t next = writes_kept();
    BOOST_TEST_REQUIRE(next >= synced);
    synced = next;
    random() % 4 == 0 ? disk.plan(faulty_disk::mishap::failure, random() % 40)
                      : disk.die_after(random() % 40);
    std::ignore = detail::capture<void>([&] {
      for (const std::size_t end = next + 100; next < end; ++next) {
        const bool sync = random() % 3 == 0;
        write(next, sync, random() % (random() % 8 == 0 ? 400'000 : 3000));
        if (sync) synced = next + 1;
        if (random() % 8 == 0) data->settle_log();
      }
    });
    crash(/*power_was_cut=*/random() % 4 != 0);
  }
}

BOOST_AUTO_TEST_CASE(a_write_that_was_refused_is_never_found) {
  open();
  write(0);
  // The half that is written holds all of the record.
  disk.plan(faulty_disk::mishap::failure, 0);
  BOOST_TEST(fails_with(detail::capture<void>([&] { write(1); }), errc::io_error));
  crash();
  BOOST_TEST(writes_kept() == 1U);

  disk.plan(faulty_disk::mishap::failure, 0);
  BOOST_TEST(fails_with(detail::capture<void>([&] { write(7); }), errc::io_error));
  write(1);
  crash();
  BOOST_TEST(writes_kept() == 2U);
}

BOOST_AUTO_TEST_CASE(a_write_that_rocksdb_refuses_is_taken_out_of_the_log) {
  open();
  write(0);
  disk.refuse_files(".sst");
  std::atomic<bool> never = false;
  BOOST_TEST(!data->reclaim(column::rows, {"0", "1"}, never));
  BOOST_TEST(fails_with(detail::capture<void>([&] { write(1); }), errc::io_error));
  crash();
  BOOST_TEST(writes_kept() == 1U);
}

BOOST_AUTO_TEST_CASE(a_flush_waits_for_a_full_disk_until_the_store_closes) {
  std::atomic<int> steps = 0;
  disk.before_each_step([&] { ++steps; });
  std::atomic<bool> never = false;
  const auto flush_on_full_disk = [&] {
    disk.fill();
    const int before = steps;
    // It is refused at once if a compaction already waits for the disk.
    auto flushed = std::async(std::launch::async, [&] {
      bool is_done = false;
      eventually([&] {
        is_done = data->reclaim(column::rows, {"0", "1"}, never);
        return is_done || *resources.is_closing();
      });
      return is_done;
    });
    BOOST_TEST(eventually([&] { return steps > before + 12; }));
    BOOST_TEST(fails_with(detail::capture<void>([&] { write(99); }), errc::disk_full));
    return flushed;
  };
  open();
  for (std::size_t round = 0; round < 5; ++round) {
    BOOST_TEST(eventually([&] { return !detail::capture<void>([&] { write(round); }).error(); }));
    auto flushed = flush_on_full_disk();
    round < 4 ? disk.mend() : void(*resources.is_closing() = true);
    BOOST_TEST(flushed.get() == (round < 4));
  }
  crash(/*power_was_cut=*/true);
  BOOST_TEST(writes_kept() == 5U);
  data.reset();
}

BOOST_AUTO_TEST_CASE(the_flushes_of_compactions_keep_the_columns_together) {
  std::size_t next = 0;
  for (int round = 0; round < 5; ++round) {
    BOOST_TEST_REQUIRE(writes_kept() == next);
    std::atomic<bool> is_done = false;
    std::jthread compactor([&] {
      for (int i = 0; !is_done; ++i)
        data->reclaim(i % 2 == 0 ? column::rows : column::log, {"0", "1"}, is_done);
    });
    for (const std::size_t end = next + 2000; next < end; ++next) write(next, /*sync=*/true, 10);
    is_done = true;
    compactor.join();
    crash(/*power_was_cut=*/true);
  }
}

BOOST_AUTO_TEST_CASE(a_failed_sync_ends_all_writing) {
  open();
  write(0);
  disk.plan(faulty_disk::mishap::failure, 1);
  BOOST_TEST(fails_with(detail::capture<void>([&] { write(1); }), errc::outcome_unknown));
  BOOST_TEST(fails_with(detail::capture<void>([&] { write(2); }), errc::io_error, "reopen"));
  BOOST_TEST(!data->get(column::rows, "000001"));
}

BOOST_AUTO_TEST_CASE(a_flipped_bit_in_the_last_write_is_refused_by_name) {
  write_and_crash(20);
  const fs::path last = segments().back();
  const std::string sound = contents_of(last);
  const std::size_t start = last_block_of(last);
  // The last four bytes of a frame only say whose it is, which its checksum says too.
  for (const std::size_t place : {0, 483, 484, 492, 496, 498, 500, 507, 700, 1400}) {
    overwrite(last, start + place, std::string(1, static_cast<char>(sound[start + place] ^ 1)));
    BOOST_TEST(fails_with(try_to_open(), errc::corruption, last.filename().string()), place);
    overwrite(last, 0, sound);
  }
  overwrite(last, start + 509, "x");
  BOOST_TEST(writes_kept() == 20U);
}

BOOST_AUTO_TEST_CASE(a_wiped_sector_in_the_last_write_is_refused_once_its_sync_is_confirmed) {
  for (const durability each : {durability::synced, durability::buffered}) {
    promised = each;
    open();
    write(0);
    if (each == durability::synced) BOOST_TEST(data->settle_log());
    crash();
    const fs::path last = segments().back();
    const std::string sound = contents_of(last);
    const std::size_t place = sound.rfind(std::string(frame_payload_bytes, 'r'));
    overwrite(last, place, std::string(frame_bytes, '\0'));
    BOOST_TEST(fails_with(try_to_open(), errc::corruption, last.filename().string()));
    overwrite(last, 0, sound);
    BOOST_TEST(writes_kept() == 1U);
    data.reset();
    database::destroy(directory.path(), resources);
  }
}

BOOST_AUTO_TEST_CASE(a_sync_that_cannot_be_confirmed_costs_no_write) {
  open();
  write(0);
  disk.plan(faulty_disk::mishap::failure, 0);
  BOOST_TEST(!data->settle_log());
  BOOST_TEST(data->settle_log());
  write(1);
  crash(/*power_was_cut=*/true);
  BOOST_TEST(writes_kept() == 2U);
}

BOOST_AUTO_TEST_CASE(any_segment_that_is_missing_cut_or_zeroed_is_refused_by_name) {
  write_and_crash(60);
  const std::vector<fs::path> all = segments();
  BOOST_TEST_REQUIRE(all.size() >= 3U);
  for (const fs::path& each : all) {
    const std::string name = each.filename();
    const std::string sound = contents_of(each);
    const std::string zeros(block_bytes, '\0');
    const std::function<void()> harms[] = {
        [&] { remove(each); }, [&] { resize_file(each, 3 * block_bytes); },
        [&] { overwrite(each, 0, zeros); }, [&] { overwrite(each, 2 * block_bytes, zeros); },
        [&] { overwrite(each, 0, contents_of(each == all[0] ? all[1] : all[0])); }};
    for (const auto& harm : harms) {
      harm();
      BOOST_TEST(fails_with(try_to_open(), errc::corruption, name), name << ", " << &harm - harms);
      std::ofstream(each) << sound;
    }
  }
  BOOST_TEST(writes_kept() == 60U);
}

BOOST_AUTO_TEST_CASE(a_lost_seal_does_not_hide_the_later_segments) {
  write_and_crash(20);
  const fs::path first = segments().front();
  overwrite(first, last_block_of(first), std::string(block_bytes, '\0'));
  BOOST_TEST(fails_with(try_to_open(), errc::corruption, first.filename().string()));
}

BOOST_AUTO_TEST_CASE(a_database_that_was_closed_still_needs_its_log) {
  open();
  write(0);
  data.reset();
  BOOST_TEST_REQUIRE(segments().size() == 1U);
  BOOST_TEST(file_size(segments()[0]) == 64U << 10);
  remove(segments()[0]);
  BOOST_TEST(fails_with(try_to_open(), errc::corruption, "is missing"));
}

BOOST_AUTO_TEST_CASE(the_log_stays_small_and_reused_segments_show_none_of_their_old_records) {
  constexpr std::size_t writes = 12'000;  // They fill 47 MiB of blocks.
  open();
  for (std::size_t i = 0; i < writes; ++i) {
    write(i, /*sync=*/true, 10);
    // These syncs take no time, so the writes could outrun a flush by any distance.
    BOOST_REQUIRE(eventually([&] { return !data->is_behind(); }));
  }
  crash(/*power_was_cut=*/true);
  std::uintmax_t bytes = 0;
  for (const fs::path& each : segments()) bytes += file_size(each);
  BOOST_TEST(bytes < 32U << 20);
  BOOST_TEST(writes_kept() == writes);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
