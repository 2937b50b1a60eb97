// What the service stores, and under which keys.
#pragma once

#include <tablecast/mapping.hpp>

#include <boost/describe.hpp>

#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace orders {

struct money {
  std::int64_t cents = 0;
  auto operator<=>(const money&) const = default;
};

/// A type of its own, so that it cannot be mistaken for an order's number.
struct customer_id {
  std::uint64_t number = 0;
};

using order_number = std::uint64_t;
using date = std::chrono::year_month_day;

// The row keys of the entities that a partition has only one of.
inline constexpr const char* product_row = "product";
inline constexpr const char* account_row = "account";
inline constexpr const char* cart_row = "cart";
inline constexpr const char* points_row = "points";

// The table "products" has a partition for each product.

struct product {
  std::string sku{};
  std::string row_key = product_row;
  money price{};
  int stock = 0;
  std::uint64_t units_sold = 0;
  std::chrono::days lead_time{1};
  std::vector<std::string> tags{};
  std::map<std::string, std::string> attributes{};
};
BOOST_DESCRIBE_STRUCT(product, (),
                      (sku, row_key, price, stock, units_sold, lead_time, tags, attributes))

// The table "customers" keeps a customer's account, cart and orders in one partition, so that one
// transaction can cover them all.

struct account {
  customer_id customer{};
  std::string row_key = account_row;
  std::string name{};
  std::optional<std::string> suspended_for{};
};
BOOST_DESCRIBE_STRUCT(account, (), (customer, row_key, name, suspended_for))

struct cart_item {
  std::string sku{};
  int quantity = 0;
};
BOOST_DESCRIBE_STRUCT(cart_item, (), (sku, quantity))

struct cart {
  customer_id customer{};
  std::string row_key = cart_row;
  std::vector<cart_item> items{};
  tablecast::datetime started_at{};
  tablecast::datetime expires_at{};
  tablecast::etag version{};
};
BOOST_DESCRIBE_STRUCT(cart, (), (customer, row_key, items, started_at, expires_at, version))

struct address {
  std::string street{};
  std::string city{};
};
BOOST_DESCRIBE_STRUCT(address, (), (street, city))

struct order_line {
  std::string sku{};
  int quantity = 0;
  money unit_price{};
};
BOOST_DESCRIBE_STRUCT(order_line, (), (sku, quantity, unit_price))

enum class order_status : std::uint8_t { placed, shipped, cancelled };
BOOST_DESCRIBE_ENUM(order_status, placed, shipped, cancelled)

struct order {
  customer_id customer{};
  order_number number = 0;
  order_status status = order_status::placed;
  std::vector<order_line> lines{};
  money total{};
  address ship_to{};
  date placed_on = std::chrono::sys_days();
  date due_on = std::chrono::sys_days();
  std::optional<std::string> tracking_code{};
};
BOOST_DESCRIBE_STRUCT(order, (),
                      (customer, number, status, lines, total, ship_to, placed_on, due_on,
                       tracking_code))

// The table "loyalty" is derived from the change feed of "customers".

struct loyalty_balance {
  customer_id customer{};
  std::string row_key = points_row;
  std::int64_t points = 0;
};
BOOST_DESCRIBE_STRUCT(loyalty_balance, (), (customer, row_key, points))

}  // namespace orders

template <>
struct tablecast::converter<orders::money> {
  static std::int64_t to_stored(orders::money amount) { return amount.cents; }
  static orders::money from_stored(std::int64_t cents) { return {cents}; }
};

template <>
struct tablecast::converter<orders::customer_id> {
  static std::uint64_t to_stored(orders::customer_id id) { return id.number; }
  static orders::customer_id from_stored(std::uint64_t number) { return {number}; }
};

template <>
struct tablecast::mapping<orders::product> {
  static constexpr auto partition_key = &orders::product::sku;

  // Other readers of the table see only numbers, so the stored names give the units.
  static constexpr std::tuple names{stored_as(&orders::product::price, "price_cents"),
                                    stored_as(&orders::product::lead_time, "lead_time_days")};
};

template <>
struct tablecast::mapping<orders::account> {
  static constexpr auto partition_key = &orders::account::customer;
  static constexpr auto kind = "account";
};

template <>
struct tablecast::mapping<orders::cart> {
  static constexpr auto partition_key = &orders::cart::customer;
  static constexpr auto kind = "cart";
};

template <>
struct tablecast::mapping<orders::order> {
  static constexpr auto partition_key = &orders::order::customer;
  static constexpr auto row_key = &orders::order::number;
  static constexpr auto kind = "order";
  static constexpr std::tuple names{stored_as(&orders::order::total, "total_cents")};
};

template <>
struct tablecast::mapping<orders::loyalty_balance> {
  static constexpr auto partition_key = &orders::loyalty_balance::customer;
};
