#include "admin/settle.hpp"

#include "admin/ranges.hpp"
#include "balancer/surveyor.hpp"

#include <algorithm>

namespace tablecast {
namespace {

/// Chooses homes for ranges that must leave their pools and may go anywhere.
class refuge_chooser {
 public:
  explicit refuge_chooser(const node& store) : store_(store) {}

  pool_id choose(const hosted_range& leaving) {
    if (is_outdated()) {
      survey layout = survey_layout(store_);
      pools_ = std::move(layout.pools);
      burdens_.clear();
      for (const range_report& range : layout.ranges)
        burdens_[range.pool] += burden_of(range.stored_bytes);
    }
    const double burden = burden_of(leaving.stored_bytes());
    const pool_report lightest = std::ranges::min(pools_, {}, [&](const pool_report& each) {
      const bool fits = burdens_[each.id] + burden <= static_cast<double>(each.capacity);
      return std::tuple(!each.is_open, !fits, burdens_[each.id]);
    });
    if (!lightest.is_open) throw exception(errc::unavailable, "no open pool can be reached");
    burdens_[lightest.id] += burden;
    return lightest.id;
  }

 private:
  /// Whether pools have been opened or closed since the survey.
  bool is_outdated() {
    std::vector<pool_id> open;
    for (const pool_record& each : store_.pools.records()) {
      if (each.is_open()) open.push_back(each.id);
    }
    return std::exchange(open_pools_, open) != open || pools_.empty();
  }

  /// An empty range counts for something, so that empty ones are dealt out evenly too.
  static double burden_of(std::uint64_t bytes) { return static_cast<double>(bytes + 4096); }

  const node& store_;
  std::vector<pool_id> open_pools_;
  std::vector<pool_report> pools_;
  std::map<pool_id, double> burdens_;
};

/// The table's ranges and their pools. Keeping the ranges themselves while waiting for a claim
/// could deadlock with the removal of a pool, which waits for all that refer to it.
std::vector<std::pair<range_span, pool_id>> placement_of(const node& store, table_id table) {
  std::vector<std::pair<range_span, pool_id>> placement;
  for (const auto& range : store.map.ranges_in(region::of_table(table))) {
    placement.emplace_back(range->span(), range->home->id());
  }
  return placement;
}

/// These two return whether they found anything to do.
bool cut_at_boundaries(node& store, const table_record& table) {
  const std::vector<std::string> needed = store.lookups.boundaries(table);
  if (needed.empty()) return false;
  bool found = false;
  for (const auto& [span, home] : placement_of(store, table.id)) {
    const std::vector cuts(std::ranges::upper_bound(needed, span.start),
                           std::ranges::lower_bound(needed, span.end));
    if (cuts.empty()) continue;
    found = true;
    const auto held = claim_span(store, span, patience::wait);
    if (!held || held->ranges.size() != 1) continue;
    split_range(store, *held, cuts, /*are_fixed=*/false, "lookup map " + table.lookup_map);
  }
  return found;
}

bool move_misplaced(node& store, const table_record& table, refuge_chooser& refuges) {
  bool found = false;
  for (const auto& [span, home] : placement_of(store, table.id)) {
    if (may_hold(store, table, span, home)) continue;
    found = true;
    auto held = claim_span(store, span, patience::wait);
    if (!held || held->ranges.size() != 1) continue;
    hosted_range& moved = held->ranges.front();
    if (may_hold(store, *held->table, moved.span(), moved.home->id())) continue;

    const auto pin = store.lookups.pool_for(*held->table, moved.span());
    const pool_record left = store.pools.record(moved.home->id());
    const std::string why_leave = left.is_drained ? " is drained" : " is reserved";
    move_range(store, *held, moved, pin ? *pin : refuges.choose(moved),
               pin ? "lookup map " + table.lookup_map : left.settings.name + why_leave);
  }
  return found;
}

void settle_table(node& store, table_id id, refuge_chooser& refuges) {
  const auto pass = [&] {
    const auto table = store.map.table(id);
    return cut_at_boundaries(store, *table) || move_misplaced(store, *table, refuges);
  };
  while (pass()) continue;
  // A change that began under the old settings may yet undo some of that.
  store.reservations.wait_for_earlier(region::of_table(id));
  while (pass()) continue;
}

error settle_despite_changes(node& store, table_id id, refuge_chooser& refuges) {
  constexpr int tries_max = 100;
  for (int tries = 1;; ++tries) {
    error failure = detail::capture<void>([&] { settle_table(store, id, refuges); }).error();
    if (!is_overtaken(failure) || tries == tries_max) return failure;
  }
}

}  // namespace

void settle(node& store, std::string_view map) {
  refuge_chooser refuges(store);
  error first_failure;
  for (const auto& table : store.map.tables()) {
    if (!map.empty() && table->lookup_map != map) continue;
    const error failure = settle_despite_changes(store, table->id, refuges);
    if (!first_failure && failure != errc::table_not_found) first_failure = failure;
  }
  if (!first_failure) return;
  store.is_unsettled = true;
  throw exception(first_failure);
}

}  // namespace tablecast
