#include "sorted_matches.hpp"

#include <algorithm>

namespace tablecast {

std::size_t sorted_matches::match::bytes() const {
  return sizeof(match) + place.key.partition_key.size() + place.key.row_key.size() +
         key.partition_key.size() + key.row_key.size() + record.size();
}

void sorted_matches::offer(order_place place, const entity& match,
                           const std::vector<std::string>& select) {
  if (first_left_out_ && !order_(place, *first_left_out_)) return;
  record body = record::of(match);
  std::erase_if(body.properties, [&](const property_view& each) {
    return !select.empty() && std::ranges::find(select, each.name) == select.end();
  });
  kept_.push_back({std::move(place), {match.partition_key, match.row_key}, body.encode()});
  bytes_ += kept_.back().bytes();
  // Sorting only when half as many again have come keeps the cost of each entity constant.
  constexpr std::size_t slack = 64;
  if (kept_.size() > entities_max_ + (entities_max_ / 2) + slack ||
      bytes_ > bytes_max_ + (bytes_max_ / 2))
    trim();
}

void sorted_matches::trim() {
  std::ranges::sort(kept_, std::cref(order_), &match::place);
  std::size_t count = 0;
  for (bytes_ = 0; count < std::min(kept_.size(), entities_max_) && bytes_ < bytes_max_; ++count)
    bytes_ += kept_[count].bytes();
  if (count == kept_.size()) return;
  first_left_out_ = std::move(kept_[count].place);
  kept_.resize(count);
}

page<entity> sorted_matches::page_at(const ordering::position& from, std::size_t count,
                                     table_id table) const {
  auto next = std::ranges::partition_point(
      kept_, [&](const match& each) { return order_.has_passed(from, each.place); });
  page<entity> found;
  for (std::size_t bytes = 0;
       next != kept_.end() && found.entities.size() < count && bytes < limits::page_bytes_max;
       ++next)
    bytes += page_bytes_of(found.entities.emplace_back(entity_of(next->key, next->record)));
  if (const auto rest = next != kept_.end() ? std::optional(next->place) : first_left_out_) {
    found.continuation = order_.to_token(
        table, order_.position_before(*rest, from.returned + found.entities.size()));
  }
  return found;
}

}  // namespace tablecast
