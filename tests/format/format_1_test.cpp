// format-1.tar.gz holds a store that has crashed, with writes in its logs, a backup of it, and
// tokens that it gave out. Every later version must read all of them. Neither the archive nor what
// this file expects of it may change: a new format gets a sample and a test of its own.
//
// `test-format --run_test=format_1/make_sample` wrote it, to the working directory.

#include "format/sample.hpp"
#include "runtime/rig.hpp"

#include <fstream>
#include <ranges>

namespace tablecast::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto for_ever = std::chrono::years(100);
const datetime long_ago = std::chrono::sys_days(2001y / 2 / 3) + ticks(4);

const std::array sharded_tables = {"ranged", "hashed", "prefixed", "suffixed"};

/// The last was written after the backup, and is only in a write-ahead log.
std::vector<entity> films() {
  return {{"", "", {}},
          {"acme!eu",
           "Heat",
           {{"year", 1995},
            {"cast", R"(["Pacino","De Niro"])"},
            {"gross", std::int64_t{1} << 53},
            {"rating", 8.25},
            {"seen", true},
            {"poster", binary{std::byte{0}, std::byte{255}}},
            {"added", long_ago},
            {"id", guid::parse("0b0e7a52-6c1d-4f0a-9d53-2f6f1c7e8a10").value()}}},
          {"acme!eu", "Ran", {{"year", 1985}, {"rating", 1e16}, {"plot", std::string(2000, 'p')}}},
          {"zenith!us", "Amélie 🎬", {{"year", 2001}, {"cast", R"(["Tautou"])"}}},
          {"zenith!us", "Up", {{"year", 1995}, {"rating", -0.5}}}};
}

const std::map<std::string, index_options> indexes = {
    {"by-year", {.on = {"year"}}},
    {"by-actor", {.on = {"cast[]", "year"}, .include = {"rating"}}},
    {"by-plot", {.on = {"plot"}, .include_all = true, .where = prop("year") < 1990}},
    {"one-a-year", {.on = {"year"}, .local = true, .unique = true}}};

const options settings{.balancing = {.enabled = false}};

void define(const store& db) {
  const admin layout = db.admin();
  layout.add_pool({.name = "second", .capacity = 1ULL << 40}).value();
  layout.add_pool({.name = "private", .reserved = true}).value();
  layout.add_pool({"drained"}).value();
  layout.drain_pool("drained").value();
  layout.assign("tenants", {{"acme", "private"}, {"eu", "second"}}).value();
  layout.assign_default("tenants", "default").value();
  layout.annotate("", "owner", "the store's").value();

  const table ranged = db.create_table("Ranged", {.split_points = {"m"}}).value();
  db.create_table("hashed", {sharding::hash, shard_key_rule::first(2), 4}).value();
  db.create_table("prefixed", {sharding::lookup, shard_key_rule::before_first("!"), 32, "tenants"})
      ->create_index("by-year", {.on = {"year"}, .per_tenant = true})
      .value();
  db.create_table("suffixed", {sharding::lookup, shard_key_rule::after_last("!"), 32, "tenants"})
      .value();
  ranged.enable_feed(for_ever).value();
  ranged.set_expiry({"expires", for_ever}).value();
  for (const auto& [name, definition] : indexes) ranged.create_index(name, definition).value();
  ranged.create_view("years", {{"year"}, {"rating"}}).value();
  layout.annotate("ranged", "policy", "the table's").value();
  db.create_table("dropped")->insert({"p", "r"}).value();
  db.drop_table("dropped").value();
}

std::vector<entity> without_etags(query_range<entity> found) {
  std::vector<entity> all;
  for (const entity& each : found)
    all.emplace_back(each.partition_key, each.row_key, each.properties);
  return all;
}

struct sample {
  sample() { unpack_sample("format-1.tar.gz", unpacked.path()); }

  std::string line_of(const char* file) const {
    std::string line;
    std::getline(std::ifstream(unpacked.path() / file), line);
    return line;
  }

  static void read_definitions(const store& db) {
    const std::vector<std::string> names = {"hashed", "prefixed", "Ranged", "suffixed"};
    BOOST_TEST(db.list_tables().value() == names);
    const admin layout = db.admin();
    BOOST_TEST(layout.annotations("")->at("owner") == "the store's");
    BOOST_TEST(layout.annotations("ranged")->at("policy") == "the table's");
    const lookup_map tenants = layout.get_map("tenants").value();
    BOOST_TEST(tenants.default_pool == "default");
    BOOST_TEST((tenants.entries == std::vector<assignment>{{"acme", "private"}, {"eu", "second"}}));
    BOOST_TEST(layout.ranges("ranged")->at(1).start == "m");
    BOOST_TEST(layout.ranges("ranged")->at(1).pool == "second");
    BOOST_TEST(layout.ranges("hashed")->size() == 4U);
    BOOST_TEST(!layout.events()->empty());

    const store_status status = layout.status().value();
    BOOST_TEST((status.tables.at(2).expiry == expiry_rule{"expires", for_ever}));
    BOOST_TEST((status.tables.at(2).feed_retention == for_ever));
    BOOST_TEST(status.pools.size() == 4U);
    for (const pool_info& each : status.pools) {
      BOOST_TEST(each.is_reserved == (each.name == "private"));
      BOOST_TEST(each.is_drained == (each.name == "drained"));
      if (each.name == "second") BOOST_TEST(each.capacity == 1ULL << 40);
    }
  }

  static void read_entities(const store& db, const std::vector<entity>& expected) {
    for (const char* name : sharded_tables) {
      const table rows = db.open_table(name).value();
      BOOST_TEST(without_etags(rows.query()) == expected, name);
      for (const entity& each : expected)
        BOOST_TEST((rows.get(each.partition_key, each.row_key)->properties == each.properties));
    }
    const check_report report = db.admin().check().value();
    BOOST_TEST(report.indexes == indexes.size() + 2);
    BOOST_TEST(report.faults == std::vector<std::string>());
  }

  static void read_indexes(const table& rows) {
    // This fails for a name that has another definition.
    for (const auto& [name, definition] : indexes) rows.ensure_index(name, definition).value();
    const auto only = [&](const char* index, const filter& where) {
      const std::vector<entity> found = rows.query_page(where, {.index = index})->entities;
      return found.size() == 1 ? found[0].row_key : "not one entity";
    };
    BOOST_TEST(only("by-year", prop("year") == 1985) == "Ran");
    BOOST_TEST(only("by-actor", prop("cast").has("De Niro")) == "Heat");
    BOOST_TEST(only("by-plot", {}) == "Ran");
    BOOST_TEST(
        fails_with(rows.insert({"acme!eu", "Se7en", {{"year", 1995}}}), errc::unique_violation));
    BOOST_TEST(rows.view_page("years", {{1985}})->entities.at(0).totals.at("rating").sum == 1e16);
  }

  scratch_directory unpacked;
};

BOOST_AUTO_TEST_SUITE(format_1)

BOOST_FIXTURE_TEST_CASE(the_store_is_read_whole_and_takes_writes, sample) {
  const store db = store::open(unpacked.path() / "store", settings).value();
  read_definitions(db);
  read_entities(db, films());
  const table rows = db.open_table("ranged").value();
  read_indexes(rows);
  BOOST_TEST(rows.view_page("years", {{1995}})->entities.at(0).totals.at("rating").sum == 7.75);

  BOOST_TEST(rows.query_page({}, {.continuation = line_of("query-token")})->entities.size() == 3U);
  BOOST_TEST(rows.read_changes()->groups.size() == films().size() + 2);
  const change_page latest = rows.read_changes({line_of("feed-token")}).value();
  BOOST_TEST(latest.groups.at(0).changes.at(0).after->row_key == "Up");

  entity heat = films()[1];
  heat.etag = etag::parse(line_of("etag")).value();
  BOOST_TEST((rows.replace(heat)->timestamp() > latest.groups.at(0).time));
  read_entities(db, films());
}

// The first release would not see what the commit log has.
BOOST_FIXTURE_TEST_CASE(relocating_a_pool_marks_the_store_as_upgraded, sample) {
  const fs::path moved = unpacked.path() / "moved";
  fs::rename(unpacked.path() / "store/pools/second", moved);
  store::relocate_pool(unpacked.path() / "store", "second", moved).value();
  BOOST_TEST(line_of("store/FORMAT") == "tablecast store, format 2");
  read_entities(store::open(unpacked.path() / "store", settings).value(), films());
}

BOOST_FIXTURE_TEST_CASE(the_backup_is_restored_whole, sample) {
  BOOST_TEST(store::verify_backups(unpacked.path() / "backups")->size() == 1U);
  store::restore(unpacked.path() / "backups", unpacked.path() / "restored").value();
  const store db = store::open(unpacked.path() / "restored", settings).value();
  std::vector<entity> earlier = films();
  earlier.pop_back();
  read_definitions(db);
  read_entities(db, earlier);
  read_indexes(db.open_table("ranged").value());
}

BOOST_AUTO_TEST_CASE(make_sample, *boost::unit_test::disabled()) {
  const scratch_directory packed;
  rig maker;
  maker.settings = settings;
  const store db = maker.open();
  define(db);
  const auto add = [&](const entity& film) {
    for (const char* name : sharded_tables) db.open_table(name)->insert(film).value();
  };
  for (const entity& each : films() | std::views::take(4)) add(each);
  const table rows = db.open_table("ranged").value();
  rows.insert({"acme!eu", "deleted", {{"year", 1900}}}).value();
  rows.erase("acme!eu", "deleted").value();
  db.admin().move("ranged", "m", "default").value();
  db.admin().move("ranged", "m", "second").value();
  db.admin().backup(packed.path() / "backups").value();
  std::ofstream(packed.path() / "query-token")
      << rows.query_page({}, {.page_size = 2})->continuation;
  std::ofstream(packed.path() / "feed-token") << rows.read_changes()->token;
  std::ofstream(packed.path() / "etag") << rows.get("acme!eu", "Heat")->etag;
  add(films().back());
  maker.crash(/*power_was_cut=*/false);

  fs::copy(maker.directory.path(), packed.path() / "store", fs::copy_options::recursive);
  examples::child_process packing({"tar", "-czf", "format-1.tar.gz", "--exclude=LOG*", "--owner=0",
                                   "--group=0", "-C", packed.path(), "."});
  BOOST_REQUIRE(packing.finish() == 0);
  BOOST_TEST(fs::exists("format-1.tar.gz"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
