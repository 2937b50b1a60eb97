#include "order_service.hpp"

#include <algorithm>
#include <utility>

namespace orders {

using tablecast::errc;
using tablecast::error;
using tablecast::patch;
using tablecast::prop;
using tablecast::result;

order_service::order_service(const tables& data, clock now)
    : products_(data.products.async()), customers_(data.customers.async()), now_(std::move(now)) {}

reply<tablecast::etag> order_service::add_product(product added) const {
  co_return co_await products_.insert(added);
}

reply<tablecast::etag> order_service::open_account(customer_id customer, std::string name) const {
  const account opened{.customer = customer, .name = std::move(name)};
  co_return co_await customers_.insert(opened);
}

reply<account> order_service::suspend(customer_id customer, std::string reason) const {
  const patch change = patch().set(&account::suspended_for, std::move(reason));
  co_return co_await customers_.update<account>(customer, account_row, change);
}

reply<account> order_service::reinstate(customer_id customer) const {
  const patch change = patch().remove(&account::suspended_for);
  co_return co_await customers_.update<account>(customer, account_row, change);
}

reply<cart> order_service::add_to_cart(customer_id customer, std::string sku, int quantity) const {
  if (quantity < 1 || quantity > quantity_max) {
    co_return error(errc::invalid_argument,
                    "the quantity must be from 1 to " + std::to_string(quantity_max));
  }
  const tablecast::datetime now = now_();
  const cart_item item{std::move(sku), quantity};
  const patch change = patch()
                           .create_if_absent()
                           .append(&cart::items, item)
                           .set_if_absent(&cart::started_at, now)
                           .set(&cart::expires_at, now + cart_lifetime);
  co_return co_await customers_.update<cart>(customer, cart_row, change);
}

// A transaction covers one partition, and each product has its own. So this takes the stock first,
// and compensates by returning it if a later step fails.
reply<order> order_service::check_out(customer_id customer, order_number number,
                                      address ship_to) const {
  const result<cart> chosen = co_await customers_.get<cart>(customer, cart_row);
  if (!chosen) co_return chosen.error();

  const date today = std::chrono::floor<std::chrono::days>(now_());
  order draft{.customer = customer,
              .number = number,
              .ship_to = std::move(ship_to),
              .placed_on = today,
              .due_on = today};
  result<void> outcome = co_await take_stock(chosen->items, &draft);
  if (outcome) {
    tablecast::transaction place;
    place.check(customer, account_row, !prop(&account::suspended_for).exists())
        .erase(customer, cart_row, chosen->version)
        .insert(draft);
    outcome = co_await customers_.commit(place);
    if (outcome) co_return draft;

    // The order may exist, and returning its stock could then sell the same items twice.
    if (outcome.error() == errc::outcome_unknown) co_return outcome.error();
  }
  const result<void> returned = co_await return_stock(draft.lines);
  if (!returned) co_return returned.error();
  co_return outcome.error();
}

reply<std::vector<order>> order_service::ship(customer_id customer,
                                              std::vector<order_number> numbers,
                                              std::string tracking_code) const {
  const patch change = patch()
                           .set(&order::status, order_status::shipped)
                           .set(&order::tracking_code, std::move(tracking_code))
                           .only_if(prop(&order::status) == order_status::placed);
  tablecast::transaction parcel;
  for (const order_number number : numbers) parcel.update(customer, number, change);

  auto written = co_await customers_.commit<order>(parcel);
  if (!written) co_return written.error();
  std::vector<order> shipped;
  for (std::optional<order>& each : *written) shipped.push_back(std::move(each).value());
  co_return shipped;
}

reply<order> order_service::cancel(customer_id customer, order_number number) const {
  // Of two calls that race, only one meets the condition, so the stock is returned once.
  const patch change = patch()
                           .set(&order::status, order_status::cancelled)
                           .only_if(prop(&order::status) == order_status::placed);
  result<order> cancelled = co_await customers_.update<order>(customer, number, change);
  if (!cancelled) co_return cancelled;

  const result<void> returned = co_await return_stock(cancelled->lines);
  if (!returned) co_return returned.error();
  co_return cancelled;
}

reply<void> order_service::take_stock(std::vector<cart_item> items, order* draft) const {
  for (const cart_item& item : items) {
    const patch take = patch()
                           .increment(&product::stock, -item.quantity)
                           .increment(&product::units_sold, item.quantity)
                           .only_if(prop(&product::stock) >= item.quantity);
    const result<product> left = co_await products_.update<product>(item.sku, product_row, take);
    if (left.error() == errc::condition_failed)
      co_return error(errc::condition_failed, "too few of " + item.sku + " are in stock");
    if (!left) co_return left.error();

    const date ready_on = std::chrono::sys_days(draft->placed_on) + left->lead_time;
    draft->due_on = std::max(draft->due_on, ready_on);
    draft->total.cents += left->price.cents * item.quantity;
    draft->lines.push_back({item.sku, item.quantity, left->price});
  }
  co_return result<void>();
}

reply<void> order_service::return_stock(std::vector<order_line> lines) const {
  std::string missed;
  for (const order_line& line : lines) {
    const patch give = patch()
                           .increment(&product::stock, line.quantity)
                           .increment(&product::units_sold, -line.quantity);
    const result<product> back = co_await products_.update<product>(line.sku, product_row, give);
    if (!back) missed += "; " + line.sku + ": " + to_string(back.error());
  }
  // Every other code would tell the caller that nothing has changed.
  if (!missed.empty()) co_return error(errc::outcome_unknown, "stock was not returned" + missed);
  co_return result<void>();
}

}  // namespace orders
