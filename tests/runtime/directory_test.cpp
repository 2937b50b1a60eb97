// Which directories open, and what the others are told.

#include "rig.hpp"

#include <fstream>

namespace tablecast::testing {
namespace {

namespace fs = std::filesystem;

fs::path manifest_in(const fs::path& pool) {
  std::string name;
  std::ifstream(pool / "CURRENT") >> name;
  return pool / name;
}

std::vector<std::size_t> record_starts(const fs::path& log) {
  constexpr std::size_t block_bytes = 32'768;
  std::ifstream in(log);
  std::vector<std::size_t> starts;
  for (std::size_t next = 0; next < file_size(log);) {
    in.seekg(static_cast<std::streamoff>(starts.emplace_back(next) + 4));
    next += 7 + in.get();
    next += std::size_t{256} * in.get();
    if (const std::size_t left = block_bytes - (next % block_bytes); left < 7) next += left;
  }
  return starts;
}

void flip(const fs::path& path, std::size_t bit) {
  std::fstream file(path);
  const auto place = static_cast<std::streamoff>(bit / 8);
  const int byte = file.seekg(place).get();
  file.seekp(place).put(static_cast<char>(byte ^ (1 << (bit % 8))));
}

struct crashed_store : rig {
  static constexpr std::uint64_t stored = 100;

  crashed_store() {
    const table films = open().create_table("films").value();
    for (std::uint64_t i = 0; i < stored; ++i) {
      films.insert(sized_entity("p", std::to_string(i), 1000)).value();
    }
    crash(/*power_was_cut=*/false);
  }

  const fs::path pool = directory.path() / "pools" / "default";
};

BOOST_FIXTURE_TEST_SUITE(directory_suite, rig)

BOOST_AUTO_TEST_CASE(a_directory_is_held_until_its_store_closes) {
  const store first = open();
  BOOST_TEST(fails_with(store::open(directory.path()), errc::locked, "already open"));
  BOOST_TEST(first.create_table("films").error() == errc::ok);
  first.close();
  BOOST_TEST(store::open(directory.path())->list_tables()->size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_newer_or_damaged_format_is_refused) {
  open().close();
  std::ofstream(directory.path() / "FORMAT") << "tablecast store, format 99\n";
  BOOST_TEST(fails_with(store::open(directory.path()), errc::incompatible_format, "format 99"));
  std::ofstream(directory.path() / "FORMAT") << "nonsense";
  BOOST_TEST(fails_with(store::open(directory.path()), errc::corruption, "FORMAT"));
}

BOOST_AUTO_TEST_CASE(a_directory_of_other_files_is_left_alone) {
  std::ofstream(directory.path() / "thesis.txt") << "years of work";
  BOOST_TEST(fails_with(store::open(directory.path()), errc::store_not_found, "thesis.txt"));
  BOOST_TEST(std::distance(fs::directory_iterator(directory.path()), {}) == 1);
  BOOST_TEST(fails_with(store::open(directory.path() / "thesis.txt"), errc::store_not_found));
}

BOOST_AUTO_TEST_CASE(a_users_log_in_a_pool_is_not_taken_for_a_damaged_one) {
  open().create_table("films").value();
  open().close();
  for (const fs::path& pool : fs::directory_iterator(directory.path() / "pools"))
    std::ofstream(pool / "server.log") << std::string(100'000, 'x');
  BOOST_TEST(store::open(directory.path()).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(backups_have_names_of_their_own_after_the_clock_is_set_back) {
  clock_error = std::chrono::seconds(30);
  const store db = open();
  db.create_table("films")->insert({"p", "r"}).value();
  clock_error = std::chrono::hours(0);
  const scratch_directory copies;
  const std::string first = db.admin().backup(copies.path())->name;
  const std::string second = db.admin().backup(copies.path())->name;
  BOOST_TEST(first < second);
}

BOOST_AUTO_TEST_CASE(a_missing_store_is_created_only_on_request) {
  const fs::path absent = directory.path() / "a" / "b";
  BOOST_TEST(fails_with(store::open(absent, {.create_if_missing = false}), errc::store_not_found));
  BOOST_TEST(!exists(absent));
  BOOST_TEST(store::open(absent).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_store_that_lost_a_part_is_not_taken_for_an_empty_one) {
  open().create_table("films").value();
  open().close();
  remove_all(directory.path() / "pools");
  BOOST_TEST(fails_with(store::open(directory.path()), errc::corruption, "missing"));
}

BOOST_AUTO_TEST_CASE(a_pool_may_hold_a_table_that_was_dropped_but_not_one_that_is_to_come) {
  const auto plant_range_of = [&](table_id table) {
    effects planted{{}, {{column::rows, row_key_of({table, 0}, "p", "r"), "row"}}};
    put_descriptor(planted, {{{table, 0}, ""}});
    with_node([&](const node& opened) {
      opened.context().map.pools().at(0)->apply(planted).get();
    }).value();
  };
  const store db = open();
  db.create_table("films").value();
  const table_id films = id_of("films");
  db.drop_table("films").value();

  plant_range_of(films);
  open();
  BOOST_TEST(look_into_pools().rows.empty());
  plant_range_of(films + 1);
  crash(/*power_was_cut=*/false);
  BOOST_TEST(fails_with(store::open(directory.path()), errc::corruption, "the catalog lacks"));
}

BOOST_FIXTURE_TEST_CASE(a_deleted_log_is_refused_by_name, crashed_store) {
  for (const fs::path& file : fs::directory_iterator(pool)) {
    if (file.extension() == ".log") remove(file);
  }
  BOOST_TEST(fails_with(store::open(directory.path()), errc::corruption,
                        "commit-00000001.log is missing"));
}

BOOST_FIXTURE_TEST_CASE(no_flipped_bit_in_a_header_passes_for_the_end_of_a_manifest,
                        crashed_store) {
  constexpr std::size_t header_bytes = 7;
  const fs::path file = manifest_in(pool);
  const std::vector<std::size_t> starts = record_starts(file);
  for (const std::size_t start : {starts.front(), starts.back()}) {
    // RocksDB itself notices a flip in the checksum.
    for (std::size_t bit = std::size_t{4} * 8; bit < header_bytes * 8; ++bit) {
      flip(file, (start * 8) + bit);
      BOOST_TEST_REQUIRE(fails_with(store::open(directory.path()), errc::corruption, "damaged"),
                         "bit " << bit << " at " << start);
      flip(file, (start * 8) + bit);
    }
  }
  BOOST_TEST(open().open_table("films")->count().value() == stored);
}

BOOST_FIXTURE_TEST_CASE(a_manifest_that_has_lost_its_end_is_refused, crashed_store) {
  resize_file(manifest_in(pool), file_size(manifest_in(pool)) - 10);
  BOOST_TEST(fails_with(store::open(directory.path()), errc::corruption, "damaged or older"));
}

BOOST_FIXTURE_TEST_CASE(a_torn_record_that_ends_a_manifest_in_zeros_is_dropped, crashed_store) {
  using namespace std::string_literals;
  std::ofstream(manifest_in(pool), std::ios::app) << "crc.\x40\0\1torn"s << std::string(500, '\0');
  BOOST_TEST(open().open_table("films")->count().value() == stored);
}

BOOST_AUTO_TEST_CASE(a_url_is_not_made_into_a_directory) {
  const scratch_directory scratch;
  const std::filesystem::path url = scratch.path() / "s3://bucket/db";
  const store db = store::open(scratch.path() / "db").value();
  db.admin().backup(scratch.path() / "backups").value();
  BOOST_TEST(fails_with(store::open(url), errc::invalid_argument, "URL"));
  BOOST_TEST(fails_with(db.admin().backup(url), errc::invalid_argument, "URL"));
  BOOST_TEST(fails_with(db.admin().add_pool({"far", url}), errc::invalid_argument, "URL"));
  BOOST_TEST(
      fails_with(store::restore(scratch.path() / "backups", url), errc::invalid_argument, "URL"));
  BOOST_TEST(!exists(scratch.path() / "s3:"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
