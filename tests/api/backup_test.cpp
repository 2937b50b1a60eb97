#include "api/pooled_store.hpp"
#include "support/background_load.hpp"

#include <array>
#include <fstream>
#include <map>
#include <sstream>

namespace tablecast::testing {
namespace {

namespace fs = std::filesystem;

struct backed_up_store : pooled_store {
  backed_up_store() {
    films.enable_feed().value();
    films.create_index("by-year", {{"year"}}).value();
    films.create_view("years", {{"year"}}).value();
    films.insert({"Crime", "Heat", {{"year", 1995}}}).value();
    films.insert({"Western", "Unforgiven", {{"year", 1992}}}).value();
    db.admin().annotate("films", "policy", "read only").value();
  }

  store restored(const std::string& folder, const restore_options& chosen = {}) const {
    store::restore(backups, elsewhere.path() / folder, chosen).value();
    return store::open(elsewhere.path() / folder, {.balancing = {.enabled = false}}).value();
  }

  /// The largest file of the backups whose name ends so.
  fs::path backup_file(const std::string& extension) const {
    fs::path found;
    for (const auto& each : fs::recursive_directory_iterator(backups)) {
      if (each.path().extension() == extension &&
          (found.empty() || each.file_size() > file_size(found)))
        found = each.path();
    }
    return found;
  }

  /// Adds a table file that is larger than any other, and that later backups can share.
  backup_info back_up_noise() const {
    std::mt19937_64 random = seeded_random();
    binary noise(50'000);
    for (std::byte& each : noise) each = static_cast<std::byte>(random());
    db.create_table("noise")->insert({"p", "r", {{"bytes", noise}}}).value();
    return db.admin().backup(backups).value();
  }

  /// A file that only this backup has, counted from 1, in the backups of the pool with the noise.
  fs::path file_of_backup(const char* folder, int number) const {
    return backup_file(".sst").parent_path().parent_path() / folder / std::to_string(number);
  }

  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const fs::path& each : fs::directory_iterator(backups)) {
      if (each.extension() == ".backup") found.push_back(each.stem());
    }
    std::ranges::sort(found);
    return found;
  }

  table films = db.create_table("films", {.split_points = {"M"}}).value();
  scratch_directory elsewhere;
  fs::path backups = elsewhere.path() / "backups";
};

void flip_a_byte(const fs::path& path) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const auto middle = static_cast<std::streamoff>(file_size(path) / 2);
  const auto flipped = static_cast<char>(file.seekg(middle).peek() ^ 1);
  file.seekp(middle).put(flipped);
}

/// Decorates a test of what happens to files, which is the same however the store is reached.
auto only_embedded() {
  return boost::unit_test::precondition(
      [](auto /*test*/) { return reach_under_test() == reach::embedded; });
}

std::string contents_of(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

std::map<fs::path, fs::file_time_type> times_under(const fs::path& directory) {
  std::map<fs::path, fs::file_time_type> times = {{directory, last_write_time(directory)}};
  for (const auto& each : fs::recursive_directory_iterator(directory))
    times[each.path()] = each.last_write_time();
  return times;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(backups, backed_up_store)

BOOST_AUTO_TEST_CASE(a_restored_store_has_all_that_the_old_one_had) {
  db.admin().move("films", "Crime", "one").value();
  db.admin().move("films", "Crime", "two").value();
  const backup_info made = db.admin().backup(backups).value();
  BOOST_TEST((made.pools == std::vector<std::string>{"one", "two"}));
  films.insert({"Crime", "Later"}).value();

  const store copy = restored("copy");
  const table rows = copy.open_table("films").value();
  BOOST_TEST(rows.count().value() == 2U);
  BOOST_TEST(rows.get("Crime", "Heat").value() == films.get("Crime", "Heat").value());
  BOOST_TEST(rows.query_page(prop("year") == 1995, {.index = "by-year"})->entities.size() == 1U);
  BOOST_TEST(rows.read_changes()->groups.size() == 2U);
  BOOST_TEST(copy.admin().annotations("films")->at("policy") == "read only");
  BOOST_TEST(copy.admin().ranges("films")->at(0).pool == "two");
  BOOST_TEST(copy.admin().check()->faults.empty());
  BOOST_TEST(fails_with(copy.admin().backup(backups), errc::invalid_argument, "restored from"));
}

BOOST_AUTO_TEST_CASE(a_later_backup_copies_only_what_is_new_and_old_ones_can_go) {
  std::mt19937_64 random = seeded_random();
  for (int i = 0; i < 40; ++i) {
    binary noise(50'000);
    for (std::byte& each : noise) each = static_cast<std::byte>(random());
    films.insert({"Noise", std::to_string(i), {{"bytes", noise}}}).value();
  }
  const backup_info first = db.admin().backup(backups).value();
  films.erase("Crime", "Heat").value();
  const backup_info second = db.admin().backup(backups).value();
  BOOST_TEST(first.copied_bytes > 4'000'000U);  // The noise is in the rows and in the feed.
  BOOST_TEST(second.bytes > 4'000'000U);
  BOOST_TEST(restored("first", {.backup = first.name}).open_table("films")->count().value() == 42U);

  const std::array users_files = {backups / "1999.backup", backups / "notes.backup",
                                  backups / "pool-backups/notes"};
  for (const fs::path& each : users_files) std::ofstream(each) << "mine";
  films.erase("Western", "Unforgiven").value();
  db.admin().backup(backups, {.keep = 2}).value();
  for (const fs::path& each : users_files) BOOST_TEST(exists(each));
  BOOST_TEST(store::list_backups(backups)->size() == 2U);
  BOOST_TEST(fails_with(store::restore(backups, elsewhere.path() / "gone", {.backup = first.name}),
                        errc::not_found));
  BOOST_TEST(restored("second", {.backup = second.name}).open_table("films")->count().value() ==
             41U);

  // RocksDB rewrites each of the two files of noise in its own time, and the next backup copies it.
  BOOST_TEST(eventually([&] {
    films.insert_or_replace({"Crime", "Heat"}).value();
    return db.admin().backup(backups, {.keep = 1})->copied_bytes < 500'000;
  }));
}

BOOST_AUTO_TEST_CASE(each_is_consistent_while_ranges_move_and_transactions_go_on) {
  const std::array<std::string, 3> accounts = {"A", "N", "Z"};
  std::atomic<int> written = 0;
  std::atomic<int> moves = 0;
  examples::background_load load(2, [&](std::size_t thread) {
    if (thread == 0) {
      const int turn = ++moves;
      const char* pool = turn / 3 % 2 == 0 ? "one" : "two";
      return (turn % 3 == 0 ? db.admin().move("films.by-year", "", pool)
                            : db.admin().move("films", accounts.at(turn % 3 == 1 ? 0 : 2), pool))
          .value();
    }
    const int number = written + 1;
    const std::string& partition = accounts.at(number % 3);
    transaction both;
    for (const char* row : {"left", "right"})
      both.insert_or_replace({partition, row, {{"year", number}}});
    films.commit(both).value();
    written = number;
  });

  for (int round = 0; round < 4; ++round) {
    BOOST_REQUIRE(eventually([&, from = moves.load()] { return moves > from + 2 && written > 3; }));
    const int acknowledged = written;
    db.admin().backup(backups, {.keep = 1}).value();
    const store copy = restored("copy" + std::to_string(round));
    BOOST_TEST(copy.admin().check()->faults.empty());
    const table rows = copy.open_table("films").value();
    for (const std::string& each : accounts) {
      const auto year = rows.get(each, "left")->get<std::int32_t>("year");
      BOOST_TEST((year == rows.get(each, "right")->get<std::int32_t>("year")));
      BOOST_TEST((year > acknowledged - 3));
    }
    BOOST_TEST(db.admin().check()->faults.empty());
  }
  load.stop();
}

BOOST_AUTO_TEST_CASE(each_has_a_consumers_position_with_all_its_writes_to_any_pool) {
  const std::array counters = {db.create_table("even", {.pool = "one"}).value(),
                               db.create_table("odd", {.pool = "two"}).value()};
  for (const table& each : counters) each.insert({"p", "r", {{"n", 0}}}).value();
  films.ensure_consumer("counter", {.from_now = true}).value();
  const feed_query unread{.consumer = "counter"};
  std::size_t written = 0;
  examples::background_load consumer(1, [&](std::size_t /*thread*/) {
    films.insert({"New", std::to_string(++written)}).value();
    transaction count;
    count.update("p", "r", patch().increment("n")).advance(films.read_changes(unread)->token);
    counters.at(written % 2).commit(count).value();
  });

  for (int round = 0; round < 4; ++round) {
    db.admin().backup(backups).value();
    const store copy = restored(std::to_string(round));
    const table rows = copy.open_table("films").value();
    std::size_t counted_or_unread = rows.read_changes(unread)->groups.size();
    for (const table& each : counters)
      counted_or_unread += copy.open_table(each.name())->get("p", "r")->get<int>("n").value();
    BOOST_TEST(counted_or_unread == rows.count(prop("PartitionKey") == "New").value());
  }
  consumer.stop();
}

BOOST_AUTO_TEST_CASE(restoring_overwrites_nothing_and_can_put_pools_elsewhere) {
  db.admin().backup(backups).value();
  BOOST_TEST(fails_with(store::restore(backups, directory.path()), errc::already_exists));
  const fs::path target = elsewhere.path() / "copy";
  BOOST_TEST(
      fails_with(store::restore(backups, target, {.pool_directories = {{"two", directory.path()}}}),
                 errc::already_exists));
  BOOST_TEST(fails_with(store::restore(backups, target, {.pool_directories = {{"six", "x"}}}),
                        errc::not_found, "six"));
  BOOST_TEST(fails_with(store::restore(backups, target, {.node = "six"}), errc::not_found, "six"));
  BOOST_TEST(!exists(target));
  BOOST_TEST(films.count().value() == 2U);

  const store copy = restored("copy", {.pool_directories = {{"TWO", elsewhere.path() / "disk2"}}});
  BOOST_TEST(copy.admin().status()->pools.at(1).directory == elsewhere.path() / "disk2");
  BOOST_TEST(copy.open_table("films")->count().value() == 2U);
}

BOOST_AUTO_TEST_CASE(a_damaged_backup_is_refused_and_leaves_nothing) {
  db.admin().backup(backups).value();
  const fs::path target = elsewhere.path() / "copy";
  for (const char* extension : {".sst", ".backup"}) {
    flip_a_byte(backup_file(extension));
    BOOST_TEST(fails_with(store::restore(backups, target), errc::corruption));
    BOOST_TEST(!exists(target));
    flip_a_byte(backup_file(extension));
  }
  remove(backup_file(".sst"));
  BOOST_TEST(fails_with(store::restore(backups, target), errc::corruption, "missing"));
}

BOOST_AUTO_TEST_CASE(a_damaged_shared_file_is_copied_again_which_repairs_earlier_backups,
                     *only_embedded()) {
  const backup_info first = back_up_noise();
  const std::function<void(const fs::path&)> faults[] = {
      flip_a_byte, [](const fs::path& file) { resize_file(file, file_size(file) / 2); },
      [](const fs::path& file) { remove(file); }};
  for (const auto& damage : faults) {
    const fs::path shared = backup_file(".sst");
    damage(shared);
    const auto before = times_under(backups);
    const auto verified = store::verify_backups(backups);
    BOOST_TEST(fails_with(verified, errc::corruption, first.name));
    BOOST_TEST(fails_with(verified, errc::corruption, shared.filename().string()));
    BOOST_TEST((times_under(backups) == before));

    BOOST_TEST(db.admin().backup(backups)->copied_bytes > 50'000U);
    BOOST_TEST(store::verify_backups(backups)->size() == names().size());
  }
  BOOST_TEST(restored("first", {.backup = first.name}).admin().check()->faults.empty());
  BOOST_TEST(restored("last").open_table("noise")->count().value() == 1U);
}

BOOST_AUTO_TEST_CASE(a_wrong_checksum_in_one_backup_harms_no_other, *only_embedded()) {
  const backup_info first = back_up_noise();
  const backup_info second = db.admin().backup(backups).value();
  const fs::path list = file_of_backup("meta", 2);
  std::string text = contents_of(list);
  text.at(text.find('\n', text.find(backup_file(".sst").filename())) - 1) ^= 1;
  std::ofstream(list) << text;

  BOOST_TEST(fails_with(store::restore(backups, elsewhere.path() / "second"), errc::corruption));
  BOOST_TEST(restored("first", {.backup = first.name}).open_table("noise")->count().value() == 1U);
  db.admin().backup(backups).value();
  BOOST_TEST(restored("third").open_table("noise")->count().value() == 1U);
  const auto verified = store::verify_backups(backups);
  BOOST_TEST(fails_with(verified, errc::corruption, second.name));
  BOOST_TEST(!fails_with(verified, errc::corruption, first.name));
}

BOOST_AUTO_TEST_CASE(only_whole_backups_count_towards_those_to_keep) {
  const backup_info first = back_up_noise();
  const backup_info lacks_a_file = db.admin().backup(backups).value();
  const fs::path lost = file_of_backup("private", 2) / "CURRENT";
  rename(lost, elsewhere.path() / "CURRENT");
  const backup_info third = db.admin().backup(backups, {.keep = 2}).value();
  flip_a_byte(backups / (third.name + ".backup"));
  db.admin().backup(backups, {.keep = 2}).value();
  resize_file(file_of_backup("meta", 4), 5);
  db.admin().backup(backups, {.keep = 2}).value();
  BOOST_TEST(names().size() == 5U);
  BOOST_TEST(restored("first", {.backup = first.name}).open_table("noise")->count().value() == 1U);

  // The rest of a damaged backup was left alone.
  rename(elsewhere.path() / "CURRENT", lost);
  BOOST_TEST(restored("second", {.backup = lacks_a_file.name}).admin().check()->faults.empty());

  const fs::path draft = backups / (third.name + ".backup.draft1");
  std::ofstream(draft) << "left by a signal";
  db.admin().backup(backups, {.keep = 2}).value();
  BOOST_TEST(store::verify_backups(backups)->size() == 2U);
  for (const fs::path& gone : {draft, file_of_backup("meta", 4), file_of_backup("private", 4)})
    BOOST_TEST(!exists(gone), gone);
}

BOOST_AUTO_TEST_CASE(a_backup_from_the_future_does_not_displace_a_new_one, *only_embedded()) {
  const backup_info first = db.admin().backup(backups).value();
  rename(backups / (first.name + ".backup"), backups / "29991231T235959.999Z.backup");
  const backup_info second = db.admin().backup(backups, {.keep = 1}).value();
  BOOST_TEST(!second.name.starts_with("2999"));
  BOOST_TEST(store::verify_backups(backups)->at(0).name == second.name);
}

BOOST_AUTO_TEST_CASE(damage_in_the_store_fails_the_backup_and_deletes_none, *only_embedded()) {
  const backup_info first = back_up_noise();
  const std::uintmax_t noise_bytes = file_size(backup_file(".sst"));
  for (const auto& each : fs::recursive_directory_iterator(directory.path())) {
    if (each.path().extension() == ".sst" && each.file_size() == noise_bytes) flip_a_byte(each);
  }
  for (const fs::path& target : {backups, elsewhere.path() / "empty"}) {
    BOOST_TEST(fails_with(db.admin().backup(target, {.keep = 1}), errc::corruption,
                          "the store itself is damaged"));
  }
  BOOST_TEST(store::verify_backups(backups)->at(0).name == first.name);
  BOOST_TEST(store::list_backups(elsewhere.path() / "empty")->empty());
}

BOOST_AUTO_TEST_CASE(a_listing_that_meets_damage_names_the_other_backups, *only_embedded()) {
  const backup_info first = db.admin().backup(backups).value();
  resize_file(backups / (db.admin().backup(backups)->name + ".backup"), 40);
  BOOST_TEST(fails_with(store::list_backups(backups), errc::corruption, first.name));
}

BOOST_AUTO_TEST_CASE(a_stray_list_of_files_does_not_spoil_a_backup, *only_embedded()) {
  back_up_noise();
  const fs::path lists = backup_file(".sst").parent_path().parent_path() / "meta";
  rename(lists / "1", lists / "0");
  db.admin().backup(backups).value();
  BOOST_TEST(restored("latest").open_table("noise")->count().value() == 1U);
}

BOOST_AUTO_TEST_CASE(a_missing_pool_does_not_pass_for_whole) {
  back_up_noise();
  remove_all(backup_file(".sst").parent_path().parent_path());
  BOOST_TEST(fails_with(store::verify_backups(backups),
                        reach_under_test() == reach::cluster ? errc::not_found : errc::corruption));
  db.admin().backup(backups, {.keep = 1}).value();
  BOOST_TEST(store::verify_backups(backups)->size() == 1U);
}

BOOST_AUTO_TEST_CASE(backups_keep_to_a_directory_of_their_own) {
  BOOST_TEST(
      fails_with(db.admin().backup(directory.path()), errc::invalid_argument, "of their own"));
  store::open(elsewhere.path() / "other")->admin().backup(backups).value();
  BOOST_TEST(fails_with(db.admin().backup(backups), errc::invalid_argument, "another store"));
  BOOST_TEST(fails_with(store::list_backups(elsewhere.path() / "absent"), errc::not_found));
  db.admin().move("films", "Crime", "two").value();  // A refusal leaves nothing paused.
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
