#include "supervisor/split_policy.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {
namespace {

using sample = std::vector<std::string>;

const std::string& median_of(const sample& sorted) { return sorted[sorted.size() / 2]; }

/// Whether a split that suited the earlier load would leave nearly all the later on one side.
bool has_drifted(const sample& earlier, const sample& later) {
  const auto same = std::ranges::equal_range(later, median_of(earlier));
  const auto one_side = std::max(same.begin() - later.begin(), later.end() - same.end());
  return one_side * 5 > std::ssize(later) * 4;
}

/// The key with the nearest to half of the sample before it. Empty if all keys are the same.
std::optional<std::string> balancing_key(const sample& sorted) {
  const auto middle = std::ranges::equal_range(sorted, median_of(sorted));
  const auto before = middle.begin() - sorted.begin();
  const auto after = sorted.end() - middle.end();
  if (before == 0 && after == 0) return std::nullopt;
  return before >= after ? *middle.begin() : *middle.end();
}

finding sequential(const range_report& range, const std::string& key, double rate) {
  return {advice_kind::sequential_keys, range.span.shard.table,
          fmt::format("{:.0f} operations a second follow keys in sequence, now near {}, so a split "
                      "would not spread them; {} would",
                      rate, excerpt(key),
                      range.is_hashed ? "more shards or finer shard keys" : "hash sharding")};
}

std::optional<decision> isolate(const range_report& range, const std::string& key, double rate,
                                std::vector<finding>& findings) {
  const std::string heat =
      fmt::format("partition {} takes {:.0f} operations a second", excerpt(key), rate);
  findings.push_back({advice_kind::hot_partition, range.span.shard.table,
                      heat + ", and cannot be divided; spread it over several PartitionKeys"});
  decision split{event_kind::split, range.span, heat};
  if (key > range.span.start) split.cuts.push_back(key);
  if (next_partition(key) < range.span.end) split.cuts.push_back(next_partition(key));
  return split.cuts.empty() ? std::nullopt : std::optional(split);
}

}  // namespace

std::optional<decision> split_policy::review(const range_report& range, heat_history& history,
                                             std::vector<finding>& findings) {
  if (auto split = range.load ? review_load(range, history, findings) : std::nullopt) return split;
  if (range.stored_bytes <= rules_.split_size || !range.middle_partition) return std::nullopt;
  return decision{event_kind::split,
                  range.span,
                  fmt::format("it holds {}, above {}", describe_bytes(range.stored_bytes),
                              describe_bytes(rules_.split_size)),
                  {*range.middle_partition}};
}

std::optional<decision> split_policy::review_load(const range_report& range, heat_history& history,
                                                  std::vector<finding>& findings) {
  const double rate = range.load->operations_per_second;
  const auto limit = static_cast<double>(rules_.split_rate);
  // A write that was counted just as the range was divided may belong to its neighbour.
  sample keys = rate > limit ? range.load->keys : sample();
  std::erase_if(keys, [&](const std::string& key) { return !range.span.contains(key); });
  std::ranges::sort(keys);
  const heat_history earlier =
      std::exchange(history, {keys, range.first_partition, range.last_partition});
  if (earlier.keys.empty() || keys.empty()) return std::nullopt;

  const bool drifts = has_drifted(earlier.keys, keys);
  if (drifts) history.drifting_intervals = earlier.drifting_intervals + 1;
  if (follows_an_edge(range.span.shard, earlier, keys) || history.drifting_intervals >= 2) {
    findings.push_back(sequential(range, median_of(keys), rate));
    return std::nullopt;
  }
  if (drifts) return std::nullopt;

  keys.clear();
  std::ranges::merge(earlier.keys, history.keys, std::back_inserter(keys));
  const std::string& median = median_of(keys);
  const double share = static_cast<double>(std::ranges::equal_range(keys, median).size()) /
                       static_cast<double>(keys.size());
  const auto cut = balancing_key(keys);
  if (!cut || (share >= 0.5 && share * rate > limit)) {
    return isolate(range, median, share * rate, findings);
  }
  return decision{event_kind::split,
                  range.span,
                  fmt::format("{:.0f} operations a second, above {}", rate, rules_.split_rate),
                  {*cut}};
}

bool split_policy::follows_an_edge(shard_ref shard, const heat_history& earlier,
                                   const sample& keys) {
  const std::size_t strays = keys.size() / 5;
  const bool is_at_end = earlier.last_partition && keys[strays] >= *earlier.last_partition;
  const bool is_at_start =
      earlier.first_partition && keys[keys.size() - 1 - strays] <= *earlier.first_partition;
  if (!is_at_end && !is_at_start) return false;

  const std::string& now = median_of(keys);
  std::string& origin = origins_.try_emplace(shard, median_of(earlier.keys)).first->second;
  if ((is_at_end && now > origin) || (is_at_start && now < origin)) return true;
  origin = now;
  return false;
}

}  // namespace tablecast
