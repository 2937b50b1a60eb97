#include "rows/seek_list.hpp"

#include <algorithm>

namespace tablecast {

seek_list::seek_list(const std::vector<seek>& seeks, direction order)
    : seeks_(seeks.begin(), seeks.end()), order_(order) {
  if (!ascending()) std::ranges::reverse(seeks_);
}

entity_key seek_list::boundary_before(entity_key key) const {
  if (!ascending()) key.row_key = successor(key.row_key);
  return key;
}

void seek_list::advance_to(const entity_key& boundary) {
  while (!empty() && (ascending() ? next().high <= boundary : next().low >= boundary)) pop();
  if (empty()) return;
  seek& first = seeks_.front();
  if (ascending()) {
    first.low = std::max(first.low, boundary);
  } else {
    first.high = std::min(first.high, boundary);
  }
}

seek_list seek_list::take_through(const range_span& range) {
  const entity_key far_end{ascending() ? range.end : range.start, ""};
  seek_list taken({}, order_);
  for (const seek& each : seeks_) {
    seek part = ascending() ? seek{each.low, std::min(each.high, far_end)}
                            : seek{std::max(each.low, far_end), each.high};
    if (part.low >= part.high) break;
    taken.seeks_.push_back(std::move(part));
  }
  advance_to(far_end);
  return taken;
}

}  // namespace tablecast
