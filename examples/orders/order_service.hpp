#pragma once

#include "model.hpp"
#include "reply.hpp"
#include "schema.hpp"

#include <functional>

namespace orders {

/// The calls that change something. It keeps no state, so any number of instances can share a
/// store. A call that a rule of the shop refuses fails with `errc::condition_failed`.
class order_service {
 public:
  using clock = std::function<tablecast::datetime()>;

  static constexpr std::chrono::minutes cart_lifetime{30};
  static constexpr int quantity_max = 1000;

  /// `now` must agree with the store's clock, which decides when a cart has expired.
  order_service(const tables& data, clock now);

  reply<tablecast::etag> add_product(product added) const;
  reply<tablecast::etag> open_account(customer_id customer, std::string name) const;

  /// A suspended customer cannot check out.
  reply<account> suspend(customer_id customer, std::string reason) const;
  reply<account> reinstate(customer_id customer) const;

  /// Starts a cart if there is none, and keeps it for `cart_lifetime` from now.
  reply<cart> add_to_cart(customer_id customer, std::string sku, int quantity) const;

  /// Takes the cart's items from stock, and turns the cart into an order. The caller picks the
  /// number, so that after `errc::outcome_unknown` it can look for the order.
  reply<order> check_out(customer_id customer, order_number number, address ship_to) const;

  /// Ships the orders in one parcel: all of them, or none if any is no longer `placed`.
  reply<std::vector<order>> ship(customer_id customer, std::vector<order_number> numbers,
                                 std::string tracking_code) const;

  /// Cancels an order that is still `placed`, and returns its items to stock.
  reply<order> cancel(customer_id customer, order_number number) const;

 private:
  /// Gives `draft` a line for each product among the items.
  reply<void> add_lines(std::vector<cart_item> items, order* draft) const;

  tablecast::async_store db_;
  tablecast::async_table products_;
  tablecast::async_table customers_;
  clock now_;
};

}  // namespace orders
