#include "catalog/coverage.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

namespace tablecast {
namespace {

std::string fault_at(const table_record& table, const position& key, std::string_view holders) {
  return fmt::format("the pools disagree on who holds key {} in shard {} of table {}: {}",
                     excerpt(key.partition_key), key.shard.shard, table.name, holders);
}

}  // namespace

std::optional<std::string> overlap_fault(const table_record& table,
                                         std::span<const range_span> spans) {
  const auto first = std::ranges::adjacent_find(
      spans, [](const range_span& a, const range_span& b) { return b.first() < a.extent().high; });
  if (first == spans.end()) return std::nullopt;
  return fault_at(table, std::next(first)->first(), "two ranges do");
}

std::optional<std::string> coverage_fault(const table_record& table,
                                          std::span<const range_span> spans) {
  if (auto fault = overlap_fault(table, spans)) return fault;
  position next{{table.id, 0}, ""};
  for (const range_span& span : spans) {
    if (span.first() == next) next = span.after_last();
  }
  if (next.shard.shard >= table.shards) return std::nullopt;
  return fault_at(table, next, "no range does");
}

std::vector<range_span> gaps_between(const catalog_snapshot& catalog,
                                     std::vector<range_span> spans) {
  std::ranges::sort(spans);
  std::vector<range_span> gaps;
  for (const auto& [id, table] : catalog.table_records()) {
    for (std::uint32_t number = 0; number < table->shards && catalog.find_table(id); ++number) {
      const shard_ref shard{id, static_cast<shard_id>(number)};
      std::string covered_to;
      for (const range_span& each :
           std::ranges::equal_range(spans, shard, {}, &range_span::shard)) {
        if (covered_to < each.start) gaps.push_back({shard, covered_to, each.start});
        covered_to = std::max(covered_to, each.end);
      }
      if (covered_to != end_of_keys) gaps.push_back({shard, covered_to});
    }
  }
  return gaps;
}

void check_pools_agree(const std::optional<std::string>& fault) {
  if (!fault) return;
  throw exception(errc::corruption,
                  *fault + "; they may have been copied or restored at different times");
}

}  // namespace tablecast
