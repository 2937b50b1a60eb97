#pragma once

#include "pool/range.hpp"

#include <boost/container/flat_map.hpp>

#include <algorithm>
#include <iterator>
#include <memory>
#include <vector>

namespace tablecast {

/// Things that each have a `span()`, none of which overlap, in key order. It is immutable, and a
/// changed copy shares the other tables with it.
template <class Pointer>
class range_directory {
 public:
  /// Null if there is none.
  Pointer find(const range_place& place) const {
    const std::vector<entry>& all = of(place.shard.table).ranges;
    const auto above = std::ranges::partition_point(all, [&](const entry& each) {
      const auto& [shard, start] = each.start;
      if (shard != place.shard) return shard < place.shard;
      return place.is_below ? start < place.partition_key : start <= place.partition_key;
    });
    return above != all.begin() && place.is_in(above[-1].range->span()) ? above[-1].range : nullptr;
  }

  /// Those that start inside the region.
  std::vector<Pointer> in(const region& keys) const {
    std::vector<Pointer> found;
    for (auto next = tables_.lower_bound(keys.low.shard.table);
         next != tables_.end() && next->first <= keys.high.shard.table; ++next) {
      const std::vector<entry>& all = next->second->ranges;
      std::ranges::transform(first_from(all, keys.low), first_from(all, keys.high),
                             std::back_inserter(found), &entry::range);
    }
    return found;
  }

  /// The keys that the table's ranges cover, as few regions.
  const std::vector<region>& coverage(table_id table) const { return of(table).coverage; }

  /// With these in place of all that start inside the region, which is within one table.
  range_directory with(const region& keys, const std::vector<Pointer>& ranges) const {
    const table_id table = keys.low.shard.table;
    const std::vector<entry>& all = of(table).ranges;
    const auto changed = std::make_shared<table_ranges>();
    changed->ranges.reserve(all.size() + ranges.size());
    changed->ranges.assign(all.begin(), first_from(all, keys.low));
    for (const Pointer& each : ranges) changed->ranges.push_back({each->span().first(), each});
    changed->ranges.insert(changed->ranges.end(), first_from(all, keys.high), all.end());
    changed->coverage = coverage_of(changed->ranges);

    range_directory next = *this;
    changed->ranges.empty() ? void(next.tables_.erase(table)) : void(next.tables_[table] = changed);
    return next;
  }

 private:
  /// The start is repeated here, so that a search among short keys follows no pointer.
  struct entry {
    position start;
    Pointer range;
  };

  struct table_ranges {
    std::vector<entry> ranges;
    std::vector<region> coverage;
  };

  const table_ranges& of(table_id table) const {
    static const table_ranges none;
    const auto found = tables_.find(table);
    return found == tables_.end() ? none : *found->second;
  }

  static auto first_from(const std::vector<entry>& all, const position& key) {
    return std::ranges::lower_bound(all, key, {}, &entry::start);
  }

  static std::vector<region> coverage_of(const std::vector<entry>& ranges) {
    std::vector<region> covered;
    for (auto first = ranges.begin(); first != ranges.end();) {
      auto last = first;
      while (last + 1 != ranges.end() && last->range->span().is_followed_by(last[1].range->span()))
        ++last;
      covered.push_back({first->start, last->range->span().after_last()});
      first = last + 1;
    }
    return covered;
  }

  boost::container::flat_map<table_id, std::shared_ptr<const table_ranges>> tables_;
};

}  // namespace tablecast
