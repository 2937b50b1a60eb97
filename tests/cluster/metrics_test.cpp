// What Prometheus sees when it scrapes every node.

#include <tablecast/monitor.hpp>

#include "cluster/process_cluster.hpp"
#include "support/background_load.hpp"

#include <atomic>
#include <sstream>

namespace tablecast::testing {
namespace {

using samples = std::map<std::string, double>;

samples scrape(const store& node) {
  std::istringstream text(prometheus_text(node).value());
  samples found;
  for (std::string line; std::getline(text, line);) {
    const std::size_t gap = line.rfind(' ');
    if (line.starts_with("tablecast_")) found[line.substr(0, gap)] = std::stod(line.substr(gap));
  }
  return found;
}

const std::string operations_series = R"(tablecast_table_operations_total{table="rows"})";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(scraping, process_cluster)

BOOST_AUTO_TEST_CASE(sums_over_the_nodes_count_everything_once) {
  const table rows = spread_table();
  for (const char* each : {"a", "b", "c"}) rows.insert({each, "1", {{"n", 1}}}).value();
  samples sum;
  for (const std::string node : {"a", "b", "c"}) {
    const samples own = scrape(connect(node));
    BOOST_TEST(own.at("tablecast_pool_ranges{pool=\"" + node + "\"}") == 1);
    BOOST_TEST(own.at(operations_series) == 1);
    for (const auto& [series, figure] : own) sum[series] += figure;
  }
  BOOST_TEST(sum.at(R"(tablecast_table_ranges{table="rows"})") == 3);
  BOOST_TEST(sum.at(R"(tablecast_table_entities{table="rows"})") == 3);
  BOOST_TEST(sum.at(R"(tablecast_pool_ranges{pool="b"})") == 1);
  BOOST_TEST(sum.at(R"(tablecast_node_up{node="b"})") == 1);

  rows.create_index("by-n", {{"n"}}).value();
  const std::string lag = R"(tablecast_index_lag_seconds{table="rows",index="by-n"})";
  for (const std::string node : {"a", "b", "c"})
    BOOST_TEST(scrape(connect(node)).contains(lag) == (node == "a"), node);
}

BOOST_AUTO_TEST_CASE(no_counter_falls_through_splits_merges_moves_and_a_lost_node) {
  const table rows = spread_table();
  rows.insert({"c", "1"}).value();
  const std::map<std::string, store> watched{{"a", connect("a")}, {"b", connect("b")}};
  std::map<std::string, samples> last;
  const auto compare_with_last = [&] {
    for (const auto& [name, node] : watched) {
      const samples now = scrape(node);
      for (const auto& [series, before] : std::exchange(last[name], now)) {
        if (series.find("_total") != std::string::npos)
          BOOST_TEST(now.at(series) >= before, series);
      }
    }
  };

  std::atomic<int> rounds = 0;
  examples::background_load changing(1, [&](std::size_t /*thread*/) {
    rows.insert_or_replace({"a", "1"}).value();
    db.admin().split("rows", "am").value();
    rows.insert_or_replace({"az", "1"}).value();
    db.admin().merge("rows", "am").value();
    db.admin().move("rows", "a", ++rounds % 2 == 0 ? "a" : "b").value();
  });
  while (rounds < 10) compare_with_last();
  changing.stop();
  kill("c");
  compare_with_last();
  BOOST_TEST(last["a"].at(operations_series) + last["b"].at(operations_series) == 2 * rounds);
  BOOST_TEST(last["a"].at(R"(tablecast_node_up{node="c"})") == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
