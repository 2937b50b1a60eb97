#pragma once

#include "model.hpp"
#include "reply.hpp"
#include "schema.hpp"

#include <stop_token>

namespace orders {

/// Follows the change feed, and awards a point for each 100 cents of an order that is shipped. The
/// points and the consumer's position commit together, so a restart neither skips an order nor
/// counts it twice. Run one at a time.
class loyalty_program {
 public:
  explicit loyalty_program(const tables& data);

  /// Handles changes as they come, until it is stopped or fails. It can then be run again.
  reply<void> run(std::stop_token stop) const;

  /// Handles one page of changes, and waits up to `wait` for the first.
  reply<void> award_next(std::chrono::milliseconds wait, std::stop_token stop) const;

  reply<std::int64_t> points_of(customer_id customer) const;

 private:
  tablecast::async_table customers_;
  tablecast::async_table loyalty_;
};

}  // namespace orders
