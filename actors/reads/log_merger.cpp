#include "reads/log_merger.hpp"

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <set>
#include <string_view>

namespace tablecast {
namespace {

/// `std::stable_sort` uses a function that clang reports as deprecated.
template <class T>
void sort_stably(std::vector<T>& items, datetime T::* key) {
  std::multimap<datetime, T> sorted;
  for (T& each : items) sorted.emplace(each.*key, std::move(each));
  items.clear();
  for (auto& [time, each] : sorted) items.push_back(std::move(each));
}

bool is_held(std::string_view key, const std::vector<key_interval>* held) {
  if (held == nullptr) return true;
  const auto above = std::ranges::upper_bound(*held, key, {}, &key_interval::high);
  return above != held->end() && above->low <= key;
}

}  // namespace

bool log_merger::add(datetime position, std::string stored, const std::vector<key_interval>* held) {
  if (position != position_ && !visit_pending()) return false;
  position_ = position;
  pending_.emplace_back(std::move(stored), held);
  return true;
}

datetime log_merger::finish(datetime through) {
  return visit_pending() ? through : position_ - ticks(1);
}

bool log_merger::visit_pending() {
  if (has_stopped_) return false;
  merged_.position = position_;
  merged_.rows.clear();
  merged_.stored_bytes = 0;
  std::set<std::string_view> taken;
  for (const auto& [stored, held] : pending_) {
    decode_into(stored, decoded_);
    merged_.stored_bytes += stored.size();
    for (const row_change& row : decoded_.rows) {
      if (is_held(row.key, held) && (pending_.size() == 1 || taken.insert(row.key).second))
        merged_.rows.push_back(row);
    }
  }
  // The pieces of a large transaction must not be parted by another node's write.
  if (pending_.size() > 1) sort_stably(merged_.rows, &row_change::timestamp);

  has_stopped_ = !merged_.rows.empty() && !visit_(merged_);
  pending_.clear();
  return !has_stopped_;
}

datetime merge_log_pieces(const std::vector<std::pair<log_part, read_log_entries::reply>>& pieces,
                          datetime through, const change_log::visitor& visit) {
  struct located_entry {
    datetime position;
    const std::string* stored;
    const std::vector<key_interval>* held;
  };
  std::deque<std::vector<key_interval>> intervals;
  std::vector<located_entry> entries;
  for (const auto& [part, piece] : pieces) {
    through = std::min(through, piece.reached);
    std::ranges::transform(part.held, std::back_inserter(intervals.emplace_back()), &region::keys);
    for (const std::string& stored : piece.entries)
      entries.push_back({change_log::position_of(stored), &stored, &intervals.back()});
  }
  sort_stably(entries, &located_entry::position);

  log_merger merger(visit);
  for (const auto& [position, stored, held] : entries) {
    if (position > through || !merger.add(position, *stored, held)) break;
  }
  return merger.finish(through);
}

}  // namespace tablecast
