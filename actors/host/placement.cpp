#include "host/placement.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

namespace tablecast {
namespace {

/// An empty range counts for something, so that empty ones are dealt out evenly too.
double weight_of(std::uint64_t bytes) { return static_cast<double>(bytes + 4096); }

}  // namespace

future<pool_id> placement::choose_home(std::uint64_t stored_bytes, pool_fill* fill) {
  const catalog_ptr catalog = context_.map.catalog();
  if (!fill->as_of || fill->as_of->pool_records() != catalog->pool_records()) {
    survey layout = co_await surveys_.layout(region::everything());
    *fill = {catalog, std::move(layout.pools), {}};
    for (const range_report& range : layout.ranges)
      fill->bytes[range.pool] += weight_of(range.stored_bytes);
  }

  const double weight = weight_of(stored_bytes);
  const pool_report lightest = std::ranges::min(fill->pools, {}, [&](const pool_report& each) {
    const bool fits = fill->bytes[each.id] + weight <= static_cast<double>(each.capacity);
    return std::tuple(!each.is_open, !fits, fill->bytes[each.id]);
  });
  if (!lightest.is_open) throw exception(errc::unavailable, "no open pool can be reached");
  fill->bytes[lightest.id] += weight;
  co_return lightest.id;
}

future<bool> placement::cut_at_boundaries(table_id id) {
  const range_map::table_ptr table = context_.map.table(id);
  const std::vector<std::string> needed = context_.map.catalog()->boundaries(*table);
  std::vector<std::pair<range_span, std::vector<std::string>>> splits;
  for (const auto& range :
       context_.map.ranges_in(region::of_table(needed.empty() ? no_table : id))) {
    std::vector cuts(std::ranges::upper_bound(needed, range->span().start),
                     std::ranges::lower_bound(needed, range->span().end));
    if (!cuts.empty()) splits.emplace_back(range->span(), std::move(cuts));
  }

  const std::string reason = "lookup map " + table->lookup_map;
  for (const auto& [span, cuts] : splits) {
    const std::optional<range_claim> held = co_await changes_.claim(span, /*may_wait=*/true);
    if (held && held->ranges.size() == 1)
      co_await changes_.split(*held, cuts, /*are_fixed=*/false, reason);
  }
  co_return !splits.empty();
}

future<bool> placement::move_misplaced(table_id id, pool_fill* fill) {
  const range_map::table_ptr table = context_.map.table(id);
  catalog_ptr catalog = context_.map.catalog();
  // Only spans are kept, since a range would keep its pool from being removed.
  std::vector<range_span> misplaced;
  for (const auto& range : context_.map.ranges_in(region::of_table(id))) {
    if (!catalog->may_hold(*table, range->span(), range->home->id()))
      misplaced.push_back(range->span());
  }

  for (const range_span& span : misplaced) {
    const std::optional<range_claim> held = co_await changes_.claim(span, /*may_wait=*/true);
    catalog = context_.map.catalog();
    if (!held || held->ranges.size() != 1) continue;
    const hosted_range& moved = held->ranges.front();
    if (catalog->may_hold(*table, span, moved.home->id())) continue;

    const pool_record& left = catalog->pool(moved.home->id());
    std::optional<pool_id> target = catalog->pin_of(*table, span);
    const std::string reason =
        target ? "lookup map " + table->lookup_map
               : left.settings.name + (left.is_drained ? " is drained" : " is reserved");
    if (!target) target = co_await choose_home(moved.stored_bytes(), fill);
    co_await changes_.move(*held, 0, *target, reason);
  }
  co_return !misplaced.empty();
}

future<void> placement::reconcile_table(table_id id, pool_fill* fill) {
  const region keys = region::of_table(id);
  for (bool has_waited = false;;) {
    bool has_worked = co_await cut_at_boundaries(id);
    if (!has_worked) has_worked = co_await move_misplaced(id, fill);
    if (has_worked) continue;
    if (std::exchange(has_waited, true)) co_return;
    // A change that began under the old settings may yet undo some of that.
    co_await locks_.wait_for_earlier(keys);
  }
}

future<void> placement::handle(reconcile_placement asked) {
  constexpr int tries_max = 100;
  ++passes_under_way_;
  pool_fill fill;
  error first_failure;
  for (const range_map::table_ptr& table : context_.map.tables()) {
    if (!asked.map.empty() && table->lookup_map != asked.map) continue;
    result<void> outcome = error(errc::moved, "");
    for (int tries = 0; tries < tries_max && is_overtaken(outcome.error()); ++tries)
      outcome = co_await reconcile_table(table->id, &fill).outcome();
    if (!first_failure && outcome.error() != errc::table_not_found) first_failure = outcome.error();
  }
  --passes_under_way_;
  has_failed_ = has_failed_ || first_failure;
  result<void>(first_failure).value();
}

future<void> placement::keep_reconciling(std::stop_token stop) {
  const std::chrono::milliseconds interval = context_.settings.balancing.interval;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> reconciled;
  while (true) {
    co_await pause_until_tick(interval, stop);
    const std::pair versions(context_.map.catalog()->version().definitions,
                             context_.map.current()->ranges_version);
    if (passes_under_way_ > 0 || context_.nodes.membership()->refusal) continue;
    if (std::exchange(reconciled, versions) == versions && !has_failed_) continue;

    has_failed_ = false;
    const reconcile_placement everything;
    const result<void> outcome = co_await handle(everything).outcome();
    co_await context_.report_failure(no_table, "could not bring every range to its pool",
                                     outcome.error());
    if (!outcome) co_await pause_for(intervals_paused_after_failure * interval, stop);
  }
}

}  // namespace tablecast
