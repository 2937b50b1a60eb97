#include "network/cluster_map.hpp"

#include <algorithm>

namespace tablecast {

void cluster_map::learn(const cluster_layout& told) {
  learn(told.nodes);
  learn(told.supervisor);
  const std::lock_guard lock(mutex_);
  if (told.definitions <= definitions_) return;
  definitions_ = told.definitions;
  tables_.clear();
  for (const table_route& each : told.tables)
    tables_[each.name] = std::make_shared<const table_route>(each);
}

void cluster_map::learn(const std::vector<node_card>& cards) {
  const std::lock_guard lock(mutex_);
  bool has_news = false;
  for (const node_card& card : cards) {
    auto& known = cards_[card.name];
    if (known && known->as_of >= card.as_of) continue;
    known = std::make_shared<const node_card>(card);
    has_news = true;
  }
  if (has_news) rebuild_ranges();
}

void cluster_map::learn(const reign& elected) {
  const std::lock_guard lock(mutex_);
  if (elected.term > supervisor_.term) supervisor_ = elected;
}

void cluster_map::rebuild_ranges() {
  std::vector<const node_card*> latest_first;
  for (const auto& [name, card] : cards_) latest_first.push_back(card.get());
  std::ranges::sort(latest_first, std::greater(), &node_card::as_of);
  ranges_.clear();
  for (const node_card* card : latest_first) {
    for (const placed_range& range : card->ranges) {
      const region keys = range.span().extent();
      const auto after = ranges_.lower_bound(keys.high);
      if (after != ranges_.begin() && std::prev(after)->second.span().extent().overlaps(keys))
        continue;
      ranges_.emplace_hint(after, keys.low, entry{range, card->name});
    }
  }
}

cluster_layout cluster_map::layout() const {
  const std::lock_guard lock(mutex_);
  cluster_layout all{"", {}, supervisor_, definitions_};
  for (const auto& [name, card] : cards_) all.nodes.push_back(*card);
  for (const auto& [name, table] : tables_) all.tables.push_back(*table);
  return all;
}

reign cluster_map::supervisor() const {
  const std::lock_guard lock(mutex_);
  return supervisor_;
}

std::vector<std::string> cluster_map::nodes() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(cards_.size());
  for (const auto& [name, card] : cards_) names.push_back(name);
  return names;
}

std::shared_ptr<const node_card> cluster_map::card_of(std::string_view node) const {
  const std::lock_guard lock(mutex_);
  const auto found = cards_.find(node);
  return found == cards_.end() ? nullptr : found->second;
}

std::shared_ptr<const table_route> cluster_map::table(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : found->second;
}

std::optional<cluster_map::entry> cluster_map::find_range(const range_place& place) const {
  const std::lock_guard lock(mutex_);
  const entry* found = place.candidate_in(ranges_);
  return found != nullptr && place.is_in(found->span()) ? std::optional(*found) : std::nullopt;
}

std::vector<cluster_map::entry> cluster_map::ranges_in(const region& keys) const {
  const std::lock_guard lock(mutex_);
  std::vector<entry> found;
  const auto last = ranges_.lower_bound(keys.high);
  for (auto next = ranges_.lower_bound(keys.low); next != last; ++next)
    found.push_back(next->second);
  return found;
}

}  // namespace tablecast
