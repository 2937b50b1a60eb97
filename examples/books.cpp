// A catalogue sharded by the last character of the ISBN. That check digit has 11 values, which
// books take about equally often, so it makes 11 logical shards. A lookup map puts them on three
// pools, and then on four while books are being lent.

#include <tablecast/tablecast.hpp>

#include "support/background_load.hpp"
#include "support/books.hpp"
#include "support/bulk_insert.hpp"
#include "support/example.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

namespace {

using namespace std::chrono_literals;
using namespace tablecast;
using namespace tablecast::examples;

constexpr const char* map_name = "check-digits";
constexpr const char* row_key = "book";

void assign(const admin& layout, std::string_view digits, const std::string& pool) {
  std::vector<assignment> edits;
  for (const char digit : digits) edits.push_back({std::string(1, digit), pool});
  layout.assign(map_name, edits).value();
}

/// Prints the map, and checks that the pools hold what it says.
void show_pools(const admin& layout, const std::vector<book>& books) {
  const lookup_map map = layout.get_map(map_name).value();
  const store_status status = layout.status().value();
  for (const pool_info& pool : status.pools) {
    std::string digits;
    std::size_t held = 0;
    std::size_t shards = 0;
    for (const assignment& entry : map.entries) {
      if (entry.pool != pool.name) continue;
      const auto count = std::ranges::count_if(
          books, [&](const book& each) { return each.isbn.ends_with(entry.shard_key); });
      digits += entry.shard_key + ' ';
      held += count;
      shards += count > 0 ? 1 : 0;  // A shard comes into being with its first entity.
    }
    fmt::print("  {:<7} digits {:<9}{:>6} books\n", pool.name, digits, held);
    expect(pool.ranges == shards, "each pool has the shards that the map gives it");
  }
}

void show_queries(const table& catalogue, const std::vector<book>& books) {
  const auto print_plan = [&](const filter& where, std::size_t found) {
    const query_plan plan = catalogue.explain(where).value();
    fmt::print("{}: {} found, reading {} of {} shards\n", to_string(where), found, plan.ranges_read,
               plan.ranges_total);
  };
  const filter one_book = prop("PartitionKey") == books.front().isbn;
  print_plan(one_book, catalogue.count(one_book).value());

  const filter old = prop("year") < 1900;
  const std::vector<entity> found = catalogue.query(old).collect().value();
  print_plan(old, found.size());
  for (std::size_t i = 0; i < std::min<std::size_t>(found.size(), 3); ++i) {
    fmt::print("  {}  {:>5}  {:?}\n", found[i].partition_key, found[i]["year"].as<int>(),
               found[i]["title"].as<std::string>());
  }
  std::vector<book> expected = books;
  std::erase_if(expected, [](const book& each) { return !each.year || *each.year >= 1900; });
  expect(std::ranges::equal(found, expected, {}, &entity::partition_key, &book::isbn),
         "a query across the shards finds every match, in order of ISBN");
}

void add_pool_under_load(const admin& layout, const table& catalogue,
                         const std::vector<book>& books) {
  std::atomic<std::int64_t> loans = 0;
  background_load lenders(4, [&](std::size_t lender) {
    thread_local std::mt19937_64 random(lender);
    const auto lend = [](entity& lent) { lent["loans"] = lent["loans"].as<int>() + 1; };
    catalogue.update(books[random() % books.size()].isbn, row_key, lend).value();
    ++loans;
  });
  std::this_thread::sleep_for(100ms);

  const std::int64_t loans_before = loans;
  const std::vector<event> earlier = layout.events().value();
  layout.add_pool({"west"}).value();
  assign(layout, "37", "west");
  const std::int64_t loans_meanwhile = loans - loans_before;
  std::this_thread::sleep_for(100ms);
  lenders.stop();

  for (const event& each : layout.events(earlier.empty() ? 0 : earlier.back().number).value()) {
    fmt::print("{}\n", to_string(each));
  }
  std::int64_t stored_loans = 0;
  for (const entity& each : catalogue.query()) stored_loans += each["loans"].as<int>();
  expect(stored_loans == loans, "every loan is counted once");
  expect(catalogue.count().value() == books.size(), "every book is there once");
  fmt::print("{} loans were made meanwhile. None failed, and none was lost.\n", loans_meanwhile);
}

void run_catalogue(const invocation& given) {
  const book_list list = given.files.empty() ? generate_books(given.quick ? 1000 : 10'000)
                                             : read_books(given.files.front());
  const std::vector<book>& books = list.books;

  // The map alone decides the layout here, so that each shard stays one range.
  const options settings{.pools = {{"north"}, {"south"}, {"east"}},
                         .balancing = {.enabled = false}};
  const store library = store::open(given.directory, settings).value();
  const admin layout = library.admin();
  assign(layout, "0123", "north");
  assign(layout, "4567", "south");
  assign(layout, "89X", "east");
  const table_options by_check_digit{
      .sharding = sharding::lookup, .shard_key = shard_key_rule::last(1), .lookup_map = map_name};
  const table catalogue = library.create_table("books", by_check_digit).value();

  print_heading("Load the catalogue: 11 check digits on 3 pools");
  std::vector<entity> entities;
  for (const auto& [isbn, title, year] : books) {
    entities.push_back(
        {isbn, row_key, {{"title", title}, {"year", year ? *year : value()}, {"loans", 0}}});
  }
  bulk_insert(catalogue, entities);
  fmt::print("Stored {} books. Left out: {} with no ISBN, {} with an invalid one, {} repeated.\n",
             books.size(), list.without_isbn, list.with_wrong_isbn, list.repeated);
  show_pools(layout, books);

  print_heading("An ISBN names its shard; any other query fans out");
  show_queries(catalogue, books);

  print_heading("Add a fourth pool while books are being lent");
  add_pool_under_load(layout, catalogue, books);
  show_pools(layout, books);

  print_heading("The answers are the same");
  show_queries(catalogue, books);
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, "example-books [--quick] [BOOKS.csv]", run_catalogue, 1);
}
