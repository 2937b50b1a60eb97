#include "order_service.hpp"

#include <algorithm>
#include <utility>

namespace orders {

using tablecast::errc;
using tablecast::error;
using tablecast::patch;
using tablecast::prop;
using tablecast::result;

namespace {

/// With a `sign` of -1, it returns the stock.
tablecast::transaction take_stock(const std::vector<order_line>& lines, int sign) {
  tablecast::transaction changes;
  for (const order_line& line : lines) {
    const int taken = sign * line.quantity;
    changes.update(line.sku, product_row,
                   patch()
                       .increment(&product::stock, -taken)
                       .increment(&product::units_sold, taken)
                       .only_if(prop(&product::stock) >= taken));
  }
  return changes;
}

}  // namespace

order_service::order_service(const tables& data, clock now)
    : db_(data.db.async()),
      products_(data.products.async()),
      customers_(data.customers.async()),
      now_(std::move(now)) {}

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
  const result<void> priced = co_await add_lines(chosen->items, &draft);
  if (!priced) co_return priced.error();

  tablecast::transaction place;
  place.check(customer, account_row, !prop(&account::suspended_for).exists())
      .erase(customer, cart_row, chosen->version)
      .insert(draft);
  tablecast::store_transaction whole;
  whole.add(products_.name(), take_stock(draft.lines, 1)).add(customers_.name(), place);
  const error refusal = (co_await db_.commit(whole)).error();
  if (!refusal) co_return draft;

  // The first operations are those of the lines.
  const std::size_t at_fault = refusal.operation().value_or(SIZE_MAX);
  if (refusal != errc::condition_failed || at_fault >= draft.lines.size()) co_return refusal;
  co_return error(refusal.code(), "too few of " + draft.lines[at_fault].sku + " are in stock");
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
  result<order> found = co_await customers_.get<order>(customer, number);
  if (!found) co_return found;

  // Of two calls that race, only one meets the condition, so the stock is returned once.
  const patch change = patch()
                           .set(&order::status, order_status::cancelled)
                           .only_if(prop(&order::status) == order_status::placed);
  tablecast::store_transaction whole;
  whole.add(customers_.name(), tablecast::transaction().update(customer, number, change))
      .add(products_.name(), take_stock(found->lines, -1));
  const result<void> committed = co_await db_.commit(whole);
  if (!committed) co_return committed.error();
  found->status = order_status::cancelled;
  co_return found;
}

reply<void> order_service::add_lines(std::vector<cart_item> items, order* draft) const {
  for (const cart_item& item : items) {
    const result<product> found = co_await products_.get<product>(item.sku, product_row);
    if (!found) co_return found.error();

    auto line = std::ranges::find(draft->lines, item.sku, &order_line::sku);
    if (line == draft->lines.end()) line = draft->lines.insert(line, {item.sku, 0, found->price});
    line->quantity += item.quantity;
    draft->total.cents += found->price.cents * item.quantity;
    const date ready_on = std::chrono::sys_days(draft->placed_on) + found->lead_time;
    draft->due_on = std::max(draft->due_on, ready_on);
  }
  co_return result<void>();
}

}  // namespace orders
