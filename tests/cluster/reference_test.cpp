// Reference tables, of which every node has a copy.

#include "cluster/process_cluster.hpp"

namespace tablecast::testing {
namespace {

struct reference_table : process_cluster {
  table through(const std::string& node) const { return connect(node).open_table("rates").value(); }

  table rates = db.create_table("rates", {.pool = "b", .reference = true}).value();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reference_tables, reference_table)

BOOST_AUTO_TEST_CASE(every_read_sees_the_last_write) {
  const std::vector<table> readers{through("a"), through("b"), through("c")};
  for (int rate = 0; rate < 100; ++rate) {
    const etag written = rates.insert_or_replace({"EUR", "2019", {{"rate", rate}}}).value();
    const table& reader = readers[rate % readers.size()];
    BOOST_REQUIRE(reader.get("EUR", "2019")->etag == written);
    BOOST_REQUIRE(reader.get_many({{"EUR", "2019"}})->at(0).value().etag == written);
    BOOST_REQUIRE(reader.query_page(prop("rate") == rate)->entities.size() == 1U);
    BOOST_REQUIRE(reader.count(prop("rate") == rate).value() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(eventual_queries_follow_a_local_index) {
  rates.create_index("rate", {.on = {"rate"}, .local = true}).value();
  rates.wait_for_index("rate").value();
  const table copy = through("a");
  for (int rate = 0; rate < 10; ++rate) {
    rates.insert_or_replace({"EUR", "2019", {{"rate", rate}}}).value();
    const filter where = prop("PartitionKey") == "EUR" && prop("rate") == rate;
    BOOST_REQUIRE(eventually([&] {
      return copy.query_page(where, {.index = "rate", .eventual = true})->entities.size() == 1;
    }));
  }
}

BOOST_AUTO_TEST_CASE(erasing_a_partition_leaves_no_rows) {
  const table at_owner = through("b");
  for (int round = 0; round < 10; ++round) {
    for (int year = 0; year < 20; ++year) rates.insert({"EUR", std::to_string(year)}).value();
    BOOST_REQUIRE(rates.erase_partition("EUR").value() == 20U);
    BOOST_REQUIRE(at_owner.count().value() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(eventual_queries_go_on_while_the_tables_node_is_down) {
  rates.insert({"EUR", "2019", {{"rate", 1}}}).value();
  rates.insert({"GBP", "2019", {{"rate", 2}}}).value();
  rates.erase("EUR", "2019").value();
  rates.insert({"JPY", "2019", {{"rate", 3}}}).value();
  start("d");
  const auto has_copy = [&](const char* node) {
    // Only a copy is read without its being metered on b.
    const table local = through(node);
    return eventually([&] {
      const std::uint64_t before = db.admin().ranges("rates")->at(0).usage.operations;
      return local.query_page(prop("rate") == 3, {.eventual = true})->entities.size() == 1 &&
             db.admin().ranges("rates")->at(0).usage.operations == before;
    });
  };
  for (const char* each : {"a", "c", "d"}) BOOST_REQUIRE(has_copy(each));

  kill("b");
  kill("d");
  start("d");
  for (const char* each : {"a", "c", "d"}) {
    const table local = through(each);
    BOOST_TEST(eventually([&] {
      const auto found = local.query_page(prop("PartitionKey") == "GBP", {.eventual = true});
      return found && found->entities.size() == 1;
    }));
    BOOST_TEST(local.query({}, {.eventual = true}).collect()->size() == 2U);
  }
  BOOST_TEST(fails_with(rates.get("GBP", "2019"), errc::unavailable));
  BOOST_TEST(fails_with(rates.insert({"CHF", "2019"}), errc::unavailable));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
