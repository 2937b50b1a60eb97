#pragma once

#include "pool/range.hpp"

#include <boost/container/flat_map.hpp>

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {

/// Things that each have a `span()`, none of which overlap, in key order. It is immutable, and a
/// changed copy shares the other tables with it.
template <class Pointer>
class range_directory {
 public:
  /// Null if there is none.
  Pointer find(const range_place& place) const {
    const std::vector<Pointer>& all = of(place.shard.table).ranges;
    const auto above = std::ranges::partition_point(all, [&](const Pointer& each) {
      const range_span& span = each->span();
      if (span.shard != place.shard) return span.shard < place.shard;
      return place.is_below ? span.start < place.partition_key : span.start <= place.partition_key;
    });
    return above != all.begin() && place.is_in(above[-1]->span()) ? above[-1] : nullptr;
  }

  /// Those that start inside the region.
  std::vector<Pointer> in(const region& keys) const {
    std::vector<Pointer> found;
    for (auto next = tables_.lower_bound(keys.low.shard.table);
         next != tables_.end() && next->first <= keys.high.shard.table; ++next) {
      const std::vector<Pointer>& all = next->second->ranges;
      found.insert(found.end(), first_from(all, keys.low), first_from(all, keys.high));
    }
    return found;
  }

  /// The keys that the table's ranges cover, as few regions.
  const std::vector<region>& coverage(table_id table) const { return of(table).coverage; }

  /// With these in place of all that start inside the region, which is within one table.
  range_directory with(const region& keys, const std::vector<Pointer>& ranges) const {
    const table_id table = keys.low.shard.table;
    const std::vector<Pointer>& all = of(table).ranges;
    const auto changed = std::make_shared<table_ranges>();
    changed->ranges.reserve(all.size() + ranges.size());
    changed->ranges.assign(all.begin(), first_from(all, keys.low));
    changed->ranges.insert(changed->ranges.end(), ranges.begin(), ranges.end());
    changed->ranges.insert(changed->ranges.end(), first_from(all, keys.high), all.end());
    changed->coverage = coverage_of(changed->ranges);

    range_directory next = *this;
    changed->ranges.empty() ? void(next.tables_.erase(table)) : void(next.tables_[table] = changed);
    return next;
  }

 private:
  struct table_ranges {
    std::vector<Pointer> ranges;
    std::vector<region> coverage;
  };

  const table_ranges& of(table_id table) const {
    static const table_ranges none;
    const auto found = tables_.find(table);
    return found == tables_.end() ? none : *found->second;
  }

  static auto first_from(const std::vector<Pointer>& all, const position& key) {
    return std::ranges::partition_point(all, [&](const Pointer& each) {
      return key > std::pair<shard_ref, std::string_view>(each->span().shard, each->span().start);
    });
  }

  static std::vector<region> coverage_of(const std::vector<Pointer>& ranges) {
    std::vector<region> covered;
    for (auto first = ranges.begin(); first != ranges.end();) {
      auto last = first;
      while (last + 1 != ranges.end() && (*last)->span().is_followed_by(last[1]->span())) ++last;
      covered.push_back({(*first)->span().first(), (*last)->span().after_last()});
      first = last + 1;
    }
    return covered;
  }

  boost::container::flat_map<table_id, std::shared_ptr<const table_ranges>> tables_;
};

}  // namespace tablecast
