// A year of orders, keyed by time, goes into two tables on four pools. Under range sharding a month
// lies together, so it is cheap to read, but one pool takes all its writes. Under hash sharding
// every pool shares the writes, and a month must be gathered from every shard.

#include <tablecast/tablecast.hpp>

#include "support/bulk_insert.hpp"
#include "support/example.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace {

using namespace tablecast;
using namespace tablecast::examples;

constexpr int months = 12;
constexpr int queried_month = 6;

std::string month_key(int month) { return fmt::format("2025-{:02}", month); }

std::vector<entity> orders_of(int month, int count) {
  std::vector<entity> orders;
  for (int i = 0; i < count; ++i) {
    const int day = 1 + (i * 28 / count);
    orders.push_back({fmt::format("{}-{:02}-{:06}", month_key(month), day, i),
                      "order",
                      {{"customer", i * 7919 % 1000}, {"cents", 500 + (i * 31 % 9500)}}});
  }
  return orders;
}

std::vector<double> operations_by_pool(const store& shop) {
  std::vector<double> operations;
  const store_status status = shop.admin().status().value();
  for (const pool_info& pool : status.pools)
    operations.push_back(static_cast<double>(pool.usage.operations));
  return operations;
}

/// Returns the share of a month's writes that its busiest pool took, as a mean over the year.
double write_year(const store& shop, const table& orders, int orders_a_month) {
  double shares = 0;
  for (int month = 1; month <= months; ++month) {
    const std::vector<double> before = operations_by_pool(shop);
    bulk_insert(orders, orders_of(month, orders_a_month));
    std::vector<double> taken = operations_by_pool(shop);
    std::ranges::transform(taken, before, taken.begin(), std::minus());
    shares += std::ranges::max(taken) / std::reduce(taken.begin(), taken.end());
  }
  return shares / months;
}

double median_ms(const table& orders, const filter& where, const query_options& asked) {
  std::vector<double> times(9);
  for (double& time : times) {
    const auto began = std::chrono::steady_clock::now();
    orders.query(where, asked).collect().value();
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

struct outcome {
  double busiest_share = 0;
  query_plan plan;
  double month_ms = 0;
  double first_ten_ms = 0;
};

outcome try_layout(const invocation& given, const table_options& layout) {
  // The layout stays as it is declared, so that the strategies alone are compared.
  const options settings{.pools = {{"a"}, {"b"}, {"c"}, {"d"}}, .balancing = {.enabled = false}};
  const store shop = store::open(given.directory / to_string(layout.sharding), settings).value();
  const table orders = shop.create_table("orders", layout).value();

  const int orders_a_month = given.quick ? 500 : 20'000;
  const double busiest_share = write_year(shop, orders, orders_a_month);
  fmt::print("Wrote {} orders under {} sharding.\n", months * orders_a_month,
             to_string(layout.sharding));

  const filter in_month = prop("PartitionKey").starts_with(month_key(queried_month));
  const auto same = [](const entity& a, const entity& b) {
    return a.partition_key == b.partition_key && a.properties == b.properties;
  };
  expect(std::ranges::equal(orders.query(in_month).collect().value(),
                            orders_of(queried_month, orders_a_month), same),
         "a month's query returns its orders, in the order of time");
  return {busiest_share, orders.explain(in_month).value(), median_ms(orders, in_month, {}),
          median_ms(orders, in_month, {.top = 10})};
}

void compare(const invocation& given) {
  print_heading("Write the same orders twice");
  table_options by_month;
  for (int month = 2; month <= months; ++month) by_month.split_points.push_back(month_key(month));
  const outcome range = try_layout(given, by_month);
  const outcome hash = try_layout(given, {.sharding = sharding::hash});

  print_heading("The balance of writes against the cost of a query");
  const auto print_line = [](std::string_view label, auto of_range, auto of_hash, int decimals) {
    fmt::print("{:<46}{:>8.{}f}{:>8.{}f}\n", label, static_cast<double>(of_range), decimals,
               static_cast<double>(of_hash), decimals);
  };
  fmt::print("{:<46}{:>8}{:>8}\n", "", "range", "hash");
  print_line("a month's writes on the busiest of 4 pools, %", 100 * range.busiest_share,
             100 * hash.busiest_share, 0);
  print_line("ranges that a month's query reads", range.plan.ranges_read, hash.plan.ranges_read, 0);
  print_line("the whole month, ms", range.month_ms, hash.month_ms, 2);
  print_line("its first ten orders, ms", range.first_ten_ms, hash.first_ten_ms, 2);

  expect(hash.busiest_share < range.busiest_share / 2, "hashing spreads the writes");
  expect(range.plan.ranges_read == 1, "under range sharding a month is one range");
  expect(hash.plan.ranges_read == hash.plan.ranges_total, "under hashing it is in every shard");
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, "example-sharding [--quick]", compare, 0);
}
