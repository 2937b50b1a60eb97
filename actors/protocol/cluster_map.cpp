#include "protocol/cluster_map.hpp"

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
  if (std::exchange(pools_, told.pools) != pools_) rebuild_ranges();
}

void cluster_map::learn(const std::vector<node_descriptor>& descriptors) {
  const std::lock_guard lock(mutex_);
  bool has_news = false;
  for (const node_descriptor& descriptor : descriptors) {
    auto& known = descriptors_[descriptor.name];
    if (known && known->as_of >= descriptor.as_of) continue;
    known = std::make_shared<const node_descriptor>(descriptor);
    has_news = true;
  }
  if (has_news) rebuild_ranges();
}

void cluster_map::learn(const election& elected) {
  const std::lock_guard lock(mutex_);
  if (elected.term > supervisor_.term) supervisor_ = elected;
}

void cluster_map::learn_address(const std::string& node, const std::string& address) {
  const std::lock_guard lock(mutex_);
  auto& known = descriptors_[node];
  if (known && known->address == address) return;
  node_descriptor changed = known ? *known : node_descriptor{node};
  changed.address = address;
  changed.ranges_version.reset();
  known = std::make_shared<const node_descriptor>(std::move(changed));
}

void cluster_map::learn_reply(const cluster_layout& told,
                              const std::shared_ptr<const node_descriptor>& asked_with) {
  learn(told);
  const auto own = std::ranges::find(told.nodes, told.teller, &node_descriptor::name);
  if (own == told.nodes.end()) return;
  const std::lock_guard lock(mutex_);
  auto& known = descriptors_.at(own->name);
  if (known != asked_with || known->as_of <= own->as_of) return;
  known = std::make_shared<const node_descriptor>(*own);
  rebuild_ranges();
}

void cluster_map::rebuild_ranges() {
  std::vector<const node_descriptor*> latest_first;
  for (const auto& [name, descriptor] : descriptors_) latest_first.push_back(descriptor.get());
  std::ranges::sort(latest_first, std::greater(), &node_descriptor::as_of);
  ranges_.clear();
  for (const node_descriptor* descriptor : latest_first) {
    for (const placed_range& range : descriptor->ranges) {
      // A node that has died goes on claiming the ranges of its pools, whatever its clock said.
      const auto home = pools_.find(range.pool);
      const bool is_known = home != pools_.end();
      if (is_known ? home->second.leader != descriptor->name : !pools_.empty()) continue;

      const region keys = range.span().extent();
      const auto after = ranges_.lower_bound(keys.high);
      if (after != ranges_.begin() && std::prev(after)->second.span().extent().overlaps(keys))
        continue;
      ranges_.emplace_hint(after, keys.low,
                           entry{range, descriptor->name, is_known && home->second.is_replicated});
    }
  }
}

cluster_layout cluster_map::layout() const {
  const std::lock_guard lock(mutex_);
  cluster_layout all{"", {}, supervisor_, definitions_, {}, pools_};
  for (const auto& [name, descriptor] : descriptors_) all.nodes.push_back(*descriptor);
  for (const auto& [name, table] : tables_) all.tables.push_back(*table);
  return all;
}

election cluster_map::supervisor() const {
  const std::lock_guard lock(mutex_);
  return supervisor_;
}

bool cluster_map::has_replicas() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(pools_, [](const auto& each) { return each.second.is_replicated; });
}

std::vector<std::string> cluster_map::nodes() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(descriptors_.size());
  for (const auto& [name, descriptor] : descriptors_) names.push_back(name);
  return names;
}

std::shared_ptr<const node_descriptor> cluster_map::descriptor_of(std::string_view node) const {
  const std::lock_guard lock(mutex_);
  const auto found = descriptors_.find(node);
  return found == descriptors_.end() ? nullptr : found->second;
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
