#pragma once

#include "model.hpp"
#include "reply.hpp"
#include "schema.hpp"

#include <stop_token>

namespace orders {

struct city_sales {
  std::string city;
  std::uint64_t order_count = 0;
  money revenue;
  money smallest_order;
  money largest_order;
};

/// The calls that only read.
class reports {
 public:
  explicit reports(const tables& data);

  /// The cheapest first.
  reply<std::vector<product>> products_tagged(std::string tag) const;

  /// The orders that were placed from `first` to `last`, the largest first.
  reply<std::vector<order>> order_history(customer_id customer, date first, date last) const;

  /// All customers' orders that wait to be shipped to a city. There may be many, so the caller can
  /// stop the query, which then fails with `errc::cancelled`.
  reply<std::vector<order>> orders_to_ship(std::string city, std::stop_token stop) const;

  /// In alphabetical order. Cancelled orders do not count.
  reply<std::vector<city_sales>> sales_by_city() const;

 private:
  tablecast::async_table products_;
  tablecast::async_table customers_;
};

}  // namespace orders
