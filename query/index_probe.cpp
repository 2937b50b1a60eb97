#include "index_probe.hpp"

#include "index_page.hpp"

namespace tablecast {
namespace {

/// So few are read about as fast as a scan can start.
constexpr std::size_t rows_before_scan = 256;

constexpr std::size_t scan_work_per_row = 4;

}  // namespace

index_probe::index_probe(const table_reader& table, const std::vector<index_choice>& candidates)
    : table_(table) {
  for (const index_choice& each : candidates)
    candidates_.push_back({&each, {each.plan.keys.rbegin(), each.plan.keys.rend()}});
}

const index_choice* index_probe::keep_up_with(std::size_t scan_work) {
  const std::size_t sharing = std::max<std::size_t>(candidates_.size(), 1);
  return within(rows_before_scan + (scan_work / scan_work_per_row / sharing));
}

const index_choice* index_probe::within(std::size_t rows) {
  for (auto next = candidates_.begin(); next != candidates_.end();) {
    const result<bool> has_ended = detail::capture<bool>([&] { return count_up_to(*next, rows); });
    if (has_ended && *has_ended) return next->candidate;
    if (has_ended.error() == errc::corruption || has_ended.error() == errc::io_error)
      table_.store().log.note_outcome("read through an index", has_ended);
    // The scan needs no index, so one that is out of reach only drops out.
    next = has_ended ? std::next(next) : candidates_.erase(next);
  }
  return nullptr;
}

bool index_probe::count_up_to(progress& each, std::size_t rows) const {
  const index_choice& chosen = *each.candidate;
  std::optional<range_scan> partition;
  if (!chosen.index->log() && !(partition = table_.freeze_partition(chosen.plan.partition_key)))
    return true;
  while (!each.uncounted.empty() && each.counted < rows) {
    std::optional<std::string> resume_at;
    scan_index(table_, chosen, partition, each.uncounted.back(), direction::ascending,
               [&](std::string_view key, std::string_view /*stored*/) {
                 if (each.counted++ >= rows) resume_at = key;
                 return !resume_at;
               });
    resume_at ? void(each.uncounted.back().low = *resume_at) : each.uncounted.pop_back();
  }
  return each.uncounted.empty();
}

}  // namespace tablecast
