#include "reports.hpp"

#include <utility>

namespace orders {
namespace {

using tablecast::prop;

template <class T>
reply<std::vector<T>> read_all(tablecast::async_query<T> loop) {
  std::vector<T> all;
  while (!loop.done()) {
    tablecast::result<std::vector<T>> page = co_await loop.next_page();
    if (!page) co_return page.error();
    for (T& each : *page) all.push_back(std::move(each));
  }
  co_return all;
}

}  // namespace

reports::reports(const tables& data)
    : products_(data.products.async()), customers_(data.customers.async()) {}

reply<std::vector<product>> reports::products_tagged(std::string tag) const {
  return read_all(products_.query<product>(prop(&product::tags).has(tag),
                                           {.order_by = {prop(&product::price).name()}}));
}

reply<std::vector<order>> reports::order_history(customer_id customer, date first,
                                                 date last) const {
  return read_all(customers_.query<order>(
      prop(&order::customer) == customer && prop(&order::placed_on).between(first, last),
      {.order_by = {prop(&order::total).name() + " desc"}}));
}

reply<std::vector<order>> reports::orders_to_ship(std::string city, std::stop_token stop) const {
  const tablecast::filter waiting =
      prop(&order::ship_to, &address::city) == city && prop(&order::status) == order_status::placed;
  return read_all(customers_.query<order>(waiting, {}, std::move(stop)));
}

reply<std::vector<city_sales>> reports::sales_by_city() const {
  const auto rows = co_await read_all(customers_.view(sales_view));
  if (!rows) co_return rows.error();

  const std::string total = prop(&order::total).name();
  std::vector<city_sales> sales;
  for (const tablecast::view_row& row : *rows) {
    sales.push_back({.city = row.group.front().as<std::string>(),
                     .order_count = row.count,
                     .revenue = {row.totals.at(total).whole_sum.value()},
                     .smallest_order = {row.min.at(total).as<std::int64_t>()},
                     .largest_order = {row.max.at(total).as<std::int64_t>()}});
  }
  co_return sales;
}

}  // namespace orders
