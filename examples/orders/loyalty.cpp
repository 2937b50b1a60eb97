#include "loyalty.hpp"

namespace orders {

using tablecast::errc;
using tablecast::result;

namespace {

constexpr std::int64_t cents_per_point = 100;
constexpr std::chrono::seconds feed_wait{5};

bool is_shipped(const std::optional<tablecast::entity>& row) {
  static const tablecast::filter shipped =
      tablecast::of_kind<order>() && tablecast::prop(&order::status) == order_status::shipped;
  return row && shipped.matches(*row);
}

std::int64_t points_earned(const tablecast::change_group& group) {
  std::int64_t points = 0;
  for (const tablecast::change& each : group.changes) {
    if (is_shipped(each.after) && !is_shipped(each.before))
      points += tablecast::from_entity<order>(*each.after)->total.cents / cents_per_point;
  }
  return points;
}

}  // namespace

loyalty_program::loyalty_program(const tables& data)
    : customers_(data.customers.async()), loyalty_(data.loyalty.async()) {}

reply<void> loyalty_program::run(std::stop_token stop) const {
  while (!stop.stop_requested()) {
    result<void> handled = co_await award_next(feed_wait, stop);
    if (!handled && !stop.stop_requested()) co_return handled;
  }
  co_return result<void>();
}

reply<void> loyalty_program::award_next(std::chrono::milliseconds wait,
                                        std::stop_token stop) const {
  const tablecast::feed_query next{.wait = wait, .consumer = loyalty_consumer};
  const auto page = co_await customers_.read_changes(next, stop);
  if (!page) co_return page.error();
  if (page->groups.empty()) co_return result<void>();

  for (const tablecast::change_group& group : page->groups) {
    const std::int64_t points = points_earned(group);
    if (points == 0) continue;
    tablecast::transaction award;
    award
        .update(group.partition_key, points_row,
                tablecast::patch().create_if_absent().increment(&loyalty_balance::points, points))
        .advance(group.token);
    const auto awarded = co_await loyalty_.commit(award);
    // This code means that an earlier run has committed the same group.
    if (!awarded && awarded.error() != errc::condition_failed) co_return awarded.error();
  }

  // Moves past the changes that earned nothing.
  const tablecast::transaction skip = tablecast::transaction().advance(page->token);
  co_return co_await loyalty_.commit(skip);
}

reply<std::int64_t> loyalty_program::points_of(customer_id customer) const {
  const auto balance = co_await loyalty_.get<loyalty_balance>(customer, points_row);
  if (balance.error() == errc::not_found) co_return 0;
  if (!balance) co_return balance.error();
  co_return balance->points;
}

}  // namespace orders
