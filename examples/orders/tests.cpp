// Each test has a new store in memory, and a clock that moves only when the test moves it.

#define BOOST_TEST_MODULE orders
#include <boost/test/unit_test.hpp>

#include "loyalty.hpp"
#include "order_service.hpp"
#include "reports.hpp"

#include <tablecast/clock.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

namespace orders {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using tablecast::errc;
using tablecast::prop;
using tablecast::result;

constexpr customer_id ada{1};
constexpr date opening_day = 2030y / 3 / 1;

template <class T>
asio::awaitable<void> keep_result(reply<T> call, std::optional<result<T>>* outcome) {
  outcome->emplace(co_await std::move(call));
}

struct shop {
  shop() {
    run(service.add_product({.sku = "kettle",
                             .price = {4900},
                             .stock = 2,
                             .lead_time = std::chrono::days(3),
                             .tags = {"kitchen", "electric"},
                             .attributes = {{"colour", "red"}}}))
        .value();
    run(service.add_product({.sku = "mug", .price = {800}, .stock = 10, .tags = {"kitchen"}}))
        .value();
    run(service.open_account(ada, "Ada")).value();
  }

  /// The call runs, and sets `outcome`, during the next `run`.
  template <class T>
  void start(reply<T> call, std::optional<result<T>>& outcome) {
    asio::co_spawn(loop, keep_result(std::move(call), &outcome), [](std::exception_ptr failure) {
      if (failure) std::rethrow_exception(failure);
    });
  }

  template <class T>
  result<T> run(reply<T> call) {
    std::optional<result<T>> outcome;
    start(std::move(call), outcome);
    loop.restart();
    loop.run();
    return std::move(outcome).value();
  }

  result<order> buy_mugs(order_number number, int quantity, const std::string& city = "Oslo") {
    run(service.add_to_cart(ada, "mug", quantity)).value();
    return run(service.check_out(ada, number, {.city = city}));
  }

  product stored(const std::string& sku) const {
    return data.products.get<product>(sku, product_row).value();
  }

  asio::io_context loop;
  tablecast::manual_clock clock{std::chrono::sys_days(opening_day)};
  tablecast::store db = tablecast::store::open_in_memory({.clock = clock}).value();
  tables data = open_tables(db);
  order_service service{data, clock};
  reports read{data};
  loyalty_program loyalty{data};
};

BOOST_FIXTURE_TEST_CASE(checking_out_turns_the_cart_into_an_order, shop) {
  run(service.add_to_cart(ada, "kettle", 1)).value();
  const order placed = buy_mugs(1, 2).value();

  BOOST_TEST(placed.total.cents == 6500);
  BOOST_TEST((placed.due_on == 2030y / 3 / 4));
  BOOST_TEST(stored("mug").stock == 8);
  BOOST_TEST(stored("mug").units_sold == 2U);
  BOOST_TEST(data.customers.get<order>(ada, 1)->lines.size() == 2U);
  BOOST_TEST(data.customers.get(ada, cart_row).error() == errc::not_found);
}

BOOST_FIXTURE_TEST_CASE(a_shortage_of_one_product_takes_none_of_the_others, shop) {
  run(service.add_to_cart(ada, "kettle", 1)).value();
  BOOST_TEST(buy_mugs(1, 11).error() == errc::condition_failed);
  BOOST_TEST(stored("kettle").stock == 2);
  BOOST_TEST(stored("kettle").units_sold == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_quantity_must_be_positive, shop) {
  BOOST_TEST(run(service.add_to_cart(ada, "mug", -1)).error() == errc::invalid_argument);
}

BOOST_FIXTURE_TEST_CASE(a_cart_that_is_checked_out_twice_at_once_makes_one_order, shop) {
  run(service.add_to_cart(ada, "mug", 3)).value();
  std::optional<result<order>> first;
  start(service.check_out(ada, 1, {}), first);
  const result<order> second = run(service.check_out(ada, 2, {}));

  BOOST_TEST(static_cast<bool>(*first) != static_cast<bool>(second));
  BOOST_TEST(stored("mug").stock == 7);
}

BOOST_FIXTURE_TEST_CASE(a_suspended_customer_cannot_check_out, shop) {
  run(service.suspend(ada, "an unpaid bill")).value();
  BOOST_TEST(buy_mugs(1, 1).error() == errc::condition_failed);
  BOOST_TEST(stored("mug").stock == 10);

  run(service.reinstate(ada)).value();
  BOOST_TEST(run(service.check_out(ada, 1, {})).error() == errc::ok);
}

BOOST_FIXTURE_TEST_CASE(a_cart_expires_half_an_hour_after_its_last_change, shop) {
  const cart started = run(service.add_to_cart(ada, "mug", 1)).value();
  clock.advance(29min);
  run(service.add_to_cart(ada, "mug", 1)).value();
  clock.advance(29min);
  const cart kept = data.customers.get<cart>(ada, cart_row).value();
  BOOST_TEST(kept.items.size() == 2U);
  BOOST_TEST((kept.started_at == started.started_at));

  clock.advance(2min);
  BOOST_TEST(run(service.check_out(ada, 1, {})).error() == errc::not_found);
  BOOST_TEST(run(service.add_to_cart(ada, "mug", 1))->items.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(cancelling_returns_the_stock_once, shop) {
  buy_mugs(1, 4).value();
  run(service.cancel(ada, 1)).value();
  BOOST_TEST(run(service.cancel(ada, 1)).error() == errc::condition_failed);
  BOOST_TEST(stored("mug").stock == 10);
}

BOOST_FIXTURE_TEST_CASE(a_parcel_ships_whole_or_not_at_all, shop) {
  for (const order_number number : {1, 2, 3}) buy_mugs(number, 1).value();
  run(service.cancel(ada, 3)).value();
  BOOST_TEST(run(service.ship(ada, {1, 3}, "A")).error() == errc::condition_failed);

  const std::vector<order> shipped = run(service.ship(ada, {1, 2}, "B")).value();
  BOOST_TEST(shipped.at(1).tracking_code.value() == "B");
}

BOOST_FIXTURE_TEST_CASE(the_catalogue_lists_a_tag_by_price, shop) {
  const std::vector<product> kitchen = run(read.products_tagged("kitchen")).value();
  BOOST_TEST(kitchen.at(0).sku == "mug");
  BOOST_TEST(kitchen.at(1).attributes.at("colour") == "red");
  BOOST_TEST(run(read.products_tagged("electric"))->size() == 1U);

  data.products.wait_for_index(catalogue_index).value();
  const auto plan =
      data.products.explain(prop(&product::tags).has("kitchen"), {.order_by = {"price_cents"}});
  BOOST_TEST(plan->index == catalogue_index);
}

BOOST_FIXTURE_TEST_CASE(the_history_lists_a_period_by_total, shop) {
  for (const int number : {1, 2, 3, 4}) {
    buy_mugs(number, number).value();
    clock.advance(24h);
  }
  const auto history = run(read.order_history(ada, 2030y / 3 / 2, 2030y / 3 / 3)).value();
  BOOST_TEST_REQUIRE(history.size() == 2U);
  BOOST_TEST(history[0].number == 3U);
  BOOST_TEST(history[1].number == 2U);
}

BOOST_FIXTURE_TEST_CASE(orders_are_found_by_city_until_the_query_is_stopped, shop) {
  buy_mugs(1, 1, "Oslo").value();
  buy_mugs(2, 1, "Bergen").value();
  std::stop_source stop;
  BOOST_TEST(run(read.orders_to_ship("Bergen", stop.get_token()))->at(0).number == 2U);

  data.customers.wait_for_index(city_index).value();
  const auto plan = data.customers.explain(prop(&order::ship_to, &address::city) == "Bergen");
  BOOST_TEST(plan->index == city_index);

  stop.request_stop();
  BOOST_TEST(run(read.orders_to_ship("Bergen", stop.get_token())).error() == errc::cancelled);
}

BOOST_FIXTURE_TEST_CASE(sales_leave_out_cancelled_orders, shop) {
  for (const int number : {1, 2, 3}) buy_mugs(number, number).value();
  run(service.cancel(ada, 3)).value();

  const city_sales oslo = run(read.sales_by_city())->at(0);
  BOOST_TEST(oslo.order_count == 2U);
  BOOST_TEST(oslo.revenue.cents == 2400);
  BOOST_TEST(oslo.smallest_order.cents == 800);
  BOOST_TEST(oslo.largest_order.cents == 1600);
}

BOOST_FIXTURE_TEST_CASE(a_shipped_order_earns_its_points_once, shop) {
  buy_mugs(1, 2).value();
  buy_mugs(2, 1).value();
  run(service.ship(ada, {1}, "A")).value();
  run(loyalty.award_next(0ms, {})).value();
  BOOST_TEST(run(loyalty.points_of(ada)).value() == 16);

  const loyalty_program restarted(open_tables(db));
  run(service.ship(ada, {2}, "B")).value();
  run(restarted.award_next(0ms, {})).value();
  BOOST_TEST(run(restarted.points_of(ada)).value() == 24);
}

BOOST_AUTO_TEST_CASE(the_first_releases_categories_become_tags) {
  const tablecast::store db = tablecast::store::open_in_memory().value();
  const tablecast::table products = db.create_table("products").value();
  products.create_index(catalogue_index, {.on = {"category", "price_cents"}}).value();
  products.insert({"mug", product_row, {{"category", "kitchen"}, {"price_cents", 800}}}).value();

  open_tables(db);
  open_tables(db);

  const auto indexed = products.query<product>({}, {.index = catalogue_index}).collect().value();
  BOOST_TEST(indexed.at(0).tags == std::vector<std::string>{"kitchen"});
  BOOST_TEST(products.count(prop("category").exists()).value() == 0U);
}

}  // namespace
}  // namespace orders
