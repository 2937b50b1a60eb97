#pragma once

#include "admission.hpp"
#include "ordering.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// The first entities of a query in the order of its `order_by`, out of all that are offered in any
/// order. It holds little more than those.
class sorted_matches {
 public:
  /// It keeps up to `entities`, and no more than reach `bytes`.
  sorted_matches(ordering order, std::size_t entities, std::size_t bytes)
      : order_(std::move(order)), entities_max_(entities), bytes_max_(bytes) {}

  /// Keeps the properties of `select`, or all if that is empty.
  void offer(order_place place, const entity& match, const std::vector<std::string>& select);

  /// Call after the last `offer`, and before the calls below.
  void finish() { trim(); }

  std::size_t size() const { return kept_.size(); }
  std::size_t bytes() const { return bytes_; }
  bool has_left_some_out() const { return first_left_out_.has_value(); }

  /// Up to `count` entities from that position on. The continuation is for table `table`.
  page<entity> page_at(const ordering::position& from, std::size_t count, table_id table) const;

  /// What a loop's cursor holds while it keeps this.
  std::optional<admission::ticket> room;

 private:
  struct match {
    order_place place;
    entity_key key;
    std::string record;

    std::size_t bytes() const;
  };

  void trim();

  ordering order_;
  std::size_t entities_max_;
  std::size_t bytes_max_;
  std::vector<match> kept_;
  std::size_t bytes_ = 0;
  std::optional<order_place> first_left_out_;
};

}  // namespace tablecast
