// Customers are kept by number, and looked up by town and last name. The same customers go into a
// store with no index, one with each shape of index on the town, and one with a composite key. The
// more an index copies, the less a lookup reads, and the more it costs in space and writes.

#include <tablecast/tablecast.hpp>

#include "support/bulk_insert.hpp"
#include "support/example.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <random>

namespace {

using namespace tablecast;
using namespace tablecast::examples;

constexpr std::size_t customers_a_town = 200;
constexpr std::size_t last_names = 40;
constexpr const char* index_name = "by-place";

std::vector<entity> make_customers(std::size_t count) {
  std::mt19937_64 random;
  std::vector<entity> customers;
  for (std::size_t i = 0; i < count; ++i) {
    std::string notes;
    while (notes.size() < 500) notes += fmt::format("{:x}", random());
    customers.push_back({fmt::format("{:05}", i / 100),
                         fmt::format("{:07}", i),
                         {{"town", fmt::format("Town {}", random() % (count / customers_a_town))},
                          {"last_name", fmt::format("Name {}", random() % last_names)},
                          {"email", fmt::format("customer{}@example.com", i)},
                          {"notes", notes}}});
  }
  return customers;
}

double ms_taken_by(const std::function<void()>& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
      .count();
}

/// Asks for the customers who have something in common with a given one.
struct lookup {
  std::vector<std::string> same;
  std::vector<std::string> select{};

  filter like(const entity& given) const {
    filter all;
    for (const std::string& name : same) all = all && prop(name) == given.properties.at(name);
    return all;
  }

  /// The answer, worked out without the store.
  std::vector<entity> among(const std::vector<entity>& customers, const entity& given) const {
    std::vector<entity> wanted;
    for (const entity& each : customers) {
      const auto is_same = [&](const std::string& name) {
        return each.properties.at(name) == given.properties.at(name);
      };
      if (!std::ranges::all_of(same, is_same)) continue;
      std::erase_if(wanted.emplace_back(each).properties, [&](const auto& property) {
        return !select.empty() && std::ranges::count(select, property.first) == 0;
      });
    }
    return wanted;
  }
};

/// Checks every answer too.
double median_ms(const table& stored, const std::vector<entity>& customers, const lookup& asked,
                 const std::string& index) {
  const auto content = [](const entity& each) { return std::tie(each.row_key, each.properties); };
  std::vector<double> times(9);
  for (std::size_t i = 0; i < times.size(); ++i) {
    const entity& given = customers[i * customers.size() / times.size()];
    std::vector<entity> found;
    times[i] = ms_taken_by([&] {
      found = stored.query(asked.like(given), {.select = asked.select, .index = index})
                  .collect()
                  .value();
    });
    // A named index gives its own order.
    std::ranges::sort(found, {}, &entity::row_key);
    expect(std::ranges::equal(found, asked.among(customers, given), {}, content, content),
           "a lookup finds exactly the matching customers");
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

struct design {
  std::string name;
  std::optional<index_options> index;
};

/// Prints the design's line, and returns the size of its index.
std::uint64_t try_design(const std::filesystem::path& directory, const design& tried,
                         const std::vector<entity>& customers) {
  store shop = store::open(directory).value();
  table stored = shop.create_table("customers").value();
  const std::string index = tried.index ? index_name : "";
  if (tried.index) stored.create_index(index, *tried.index).value();
  const double write_ms = ms_taken_by([&] {
    bulk_insert(stored, customers);
    if (tried.index) stored.wait_for_index(index).value();
  });

  // Sizes are those of files, and opening a store writes out what was still in its log.
  shop.close();
  shop = store::open(directory).value();
  stored = shop.open_table("customers").value();
  const std::uint64_t bytes = tried.index ? stored.list_indexes().value().at(0).stored_bytes : 0;

  const auto count = static_cast<double>(customers.size());
  fmt::print("{:<24}{:>12.2f}{:>12.2f}{:>12.2f}{:>12.0f}{:>12.1f}\n", tried.name,
             median_ms(stored, customers, {{"town"}}, index),
             median_ms(stored, customers, {{"town"}, {"last_name", "email"}}, index),
             median_ms(stored, customers, {{"town", "last_name"}}, index),
             static_cast<double>(bytes) / count, 1000 * write_ms / count);
  if (tried.index) expect(stored.verify_index(index).value().faults == 0, "the index is whole");
  return bytes;
}

void compare(const invocation& given) {
  const std::vector<entity> customers = make_customers(given.quick ? 4000 : 100'000);
  print_heading(
      fmt::format("{} customers, about {} in each town", customers.size(), customers_a_town));
  constexpr auto header = "{:<24}{:>12}{:>12}{:>12}{:>12}{:>12}\n";
  fmt::print(header, "", "a town,", "its emails,", "one family,", "index bytes", "write, us");
  fmt::print(header, "index", "ms", "ms", "ms", "a customer", "a customer");

  const auto bytes_of = [&](const design& tried) {
    return try_design(given.directory / tried.name, tried, customers);
  };
  bytes_of({"none", std::nullopt});
  const auto keys = bytes_of({"town: keys only", {{.on = {"town"}}}});
  const auto some =
      bytes_of({"town: name and email", {{.on = {"town"}, .include = {"last_name", "email"}}}});
  const auto all = bytes_of({"town: full copy", {{.on = {"town"}, .include_all = true}}});
  bytes_of({"town, last name: keys", {{.on = {"town", "last_name"}}}});

  fmt::print("\nA write is timed until its index has it.\n");
  expect(keys < some && some < all, "an index grows with what it copies");
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, "example-customers [--quick]", compare, 0);
}
