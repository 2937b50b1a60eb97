// format-1-filters.tar.gz holds a store and its backup, whose partial indexes were built when a
// value of another type counted as less. The program of format 1 made them from these entities:
//
//     RowKey  units    code  sizes
//     int32   5        'a'   '[3]'
//     int64   2L       'b'   '[1, 2]'
//     text    'many'   'c'
//
// Each index is on `code`, and the view sums `units`:
//
//     few, and the view few-units   units lt 3L            had all three
//     five, local and unique        units eq 5.0           had none
//     odd-key                       PartitionKey lt 1995   had all three
//     large                         sizes/any(s: s gt 2.5) had none
//     unchanged                     code ne 'a'

#include <tablecast/cluster.hpp>
#include <tablecast/tablecast.hpp>

#include "format/sample.hpp"
#include "support/etcd_process.hpp"
#include "support/testing.hpp"

#include <algorithm>
#include <fstream>

namespace tablecast::testing {
namespace {

struct filters_sample {
  filters_sample() { unpack_sample("format-1-filters.tar.gz", unpacked.path()); }

  static void check_rebuilt(const store& db) {
    const table sales = db.open_table("sales").value();
    const auto rows_of = [&](const char* index) {
      std::string keys;
      for (const entity& each : sales.query(prop("PartitionKey") == "p", {.index = index}))
        keys += each.row_key + ' ';
      return keys;
    };
    const view_row totals = sales.view_page("few-units")->entities.at(0);
    BOOST_TEST(totals.count == 1U);
    BOOST_TEST(totals.totals.at("units").sum == 2);
    BOOST_TEST(rows_of("few") == "int64 ");
    BOOST_TEST(rows_of("five") == "int32 ");
    BOOST_TEST(rows_of("large") == "int32 ");
    BOOST_TEST(rows_of("odd-key").empty());
    BOOST_TEST(rows_of("unchanged") == "int64 text ");
    BOOST_TEST(fails_with(sales.insert({"p", "new", {{"units", 5}, {"code", "a"}}}),
                          errc::unique_violation));
    BOOST_TEST(db.admin().check()->faults == std::vector<std::string>());
    // A rebuilt index comes last.
    BOOST_TEST(sales.list_indexes()->at(0).name == "unchanged");
  }

  scratch_directory unpacked;
};

BOOST_FIXTURE_TEST_SUITE(format_1_filters, filters_sample)

BOOST_AUTO_TEST_CASE(indexes_whose_filter_means_something_else_now_are_rebuilt) {
  for (int opening = 0; opening < 2; ++opening)
    check_rebuilt(store::open(unpacked.path() / "store").value());
  std::string format;
  std::getline(std::ifstream(unpacked.path() / "store" / "FORMAT"), format);
  BOOST_TEST(format == "tablecast store, format 2");
}

BOOST_AUTO_TEST_CASE(so_are_those_of_a_backup) {
  store::restore(unpacked.path() / "backups", unpacked.path() / "restored").value();
  check_rebuilt(store::open(unpacked.path() / "restored").value());
}

BOOST_AUTO_TEST_CASE(so_are_those_of_a_cluster) {
  const examples::etcd_process etcd;
  const store db =
      open_node(unpacked.path() / "store", {"only", {etcd.url()}, "127.0.0.1:0"}).value();
  // They are stale until a supervisor has been elected, and has started on them.
  BOOST_REQUIRE(eventually([&] {
    const std::vector<index_info> all = db.open_table("sales")->list_indexes().value();
    return std::ranges::count(all, index_state::stale, &index_info::state) == 0;
  }));
  check_rebuilt(db);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
