// Runs a day in the shop, and checks each step. Put your server in the place of `run_scenario`.

#include "loyalty.hpp"
#include "order_service.hpp"
#include "reports.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string_view>

namespace orders {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

constexpr customer_id ada{1};
constexpr customer_id ben{2};

void expect(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error("it is not true that " + claim);
  std::cout << "ok: " << claim << '\n';
}

asio::awaitable<void> open_shop(order_service service, reports read) {
  const product kettle{.sku = "kettle",
                       .price = {4900},
                       .stock = 1,
                       .lead_time = std::chrono::days(3),
                       .tags = {"kitchen", "electric"},
                       .attributes = {{"colour", "red"}, {"volume", "1.7 l"}}};
  const product mug{.sku = "mug", .price = {800}, .stock = 10, .tags = {"kitchen"}};
  (co_await service.add_product(kettle)).value();
  (co_await service.add_product(mug)).value();
  (co_await service.open_account(ada, "Ada")).value();
  (co_await service.open_account(ben, "Ben")).value();

  const auto kitchen = (co_await read.products_tagged("kitchen")).value();
  expect(kitchen.size() == 2 && kitchen[0].sku == "mug", "the catalogue lists the cheapest first");
}

asio::awaitable<void> sell_last_kettle(order_service service, reports read) {
  (co_await service.add_to_cart(ada, "mug", 2)).value();
  (co_await service.add_to_cart(ada, "kettle", 1)).value();
  (co_await service.add_to_cart(ben, "mug", 3)).value();
  (co_await service.add_to_cart(ben, "kettle", 1)).value();

  const address home{"Storgata 1", "Oslo"};
  const order placed = (co_await service.check_out(ada, 1, home)).value();
  expect(placed.total == money{6500}, "Ada pays 65.00 for two mugs and the last kettle");

  const auto refused = co_await service.check_out(ben, 1, home);
  expect(refused.error() == tablecast::errc::condition_failed,
         "Ben is refused: " + refused.error().message());
  const auto kitchen = (co_await read.products_tagged("kitchen")).value();
  expect(kitchen.at(0).stock == 8, "Ben's mugs are still in stock");

  const auto sales = (co_await read.sales_by_city()).value();
  expect(sales.size() == 1 && sales[0].revenue == placed.total, "Oslo's sales are 65.00");
}

asio::awaitable<void> ship_to_oslo(order_service service, reports read, std::stop_token stop) {
  const auto waiting = (co_await read.orders_to_ship("Oslo", stop)).value();
  expect(waiting.size() == 1, "one order waits to be shipped to Oslo");
  for (const order& each : waiting) {
    const std::vector<order_number> parcel{each.number};
    (co_await service.ship(each.customer, parcel, "NO-4711")).value();
  }
}

asio::awaitable<void> wait_for_points(loyalty_program loyalty, std::stop_token stop) {
  asio::steady_timer pause(co_await asio::this_coro::executor);
  std::int64_t points = 0;
  for (int tries = 0; points == 0 && tries < 3000 && !stop.stop_requested(); ++tries) {
    pause.expires_after(10ms);
    co_await pause.async_wait(asio::use_awaitable);
    points = (co_await loyalty.points_of(ada)).value();
  }
  expect(points == 65, "the feed's consumer has given Ada 65 points");
}

tablecast::datetime system_time() {
  return std::chrono::floor<tablecast::ticks>(std::chrono::system_clock::now());
}

asio::awaitable<void> run_scenario(tables data, std::stop_token stop) {
  const order_service service(data, system_time);
  const reports read(data);
  const loyalty_program loyalty(data);
  co_await open_shop(service, read);
  co_await sell_last_kettle(service, read);
  co_await ship_to_oslo(service, read, stop);
  co_await wait_for_points(loyalty, stop);
}

asio::awaitable<void> run_loyalty(tables data, std::stop_token stop) {
  const loyalty_program loyalty(data);
  (co_await loyalty.run(stop)).value();
}

/// Runs both tasks on this thread. The first to end stops the other.
void serve(const tablecast::store& db) {
  const tables data = open_tables(db);
  asio::io_context loop;
  std::stop_source stop;
  std::exception_ptr first_failure;
  const auto on_end = [&](std::exception_ptr failure) {
    if (!first_failure) first_failure = std::move(failure);
    stop.request_stop();
  };
  asio::co_spawn(loop, run_loyalty(data, stop.get_token()), on_end);
  asio::co_spawn(loop, run_scenario(data, stop.get_token()), on_end);
  loop.run();
  db.close();
  if (first_failure) std::rethrow_exception(first_failure);
}

void serve_from_temporary_directory() {
  std::string directory = std::filesystem::temp_directory_path() / "orders-XXXXXX";
  if (::mkdtemp(directory.data()) == nullptr) throw std::runtime_error("cannot make " + directory);
  serve(tablecast::store::open(directory).value());
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace orders

int main(int argc, char** argv) {
  const bool quick = argc == 2 && std::string_view(argv[1]) == "--quick";
  if (argc > 1 && !quick) {
    std::cerr << "usage: example-orders [--quick]\n";
    return 2;
  }
  try {
    if (quick) {
      orders::serve(tablecast::store::open_in_memory().value());
    } else {
      orders::serve_from_temporary_directory();
    }
  } catch (const std::exception& failure) {
    std::cerr << "example-orders: " << failure.what() << '\n';
    return 1;
  }
}
