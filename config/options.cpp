#include <tablecast/options.hpp>

#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <set>

namespace tablecast {
namespace {

void require(bool holds, std::string_view option, std::string_view rule) {
  if (!holds) throw exception(errc::invalid_argument, fmt::format("option {} {}", option, rule));
}

/// A longer one would overflow the clocks' nanoseconds.
void require_span(std::chrono::milliseconds span, std::string_view option) {
  require(span.count() >= 0 && span <= std::chrono::years(100), option,
          "must be from zero to 100 years");
}

void validate_balancing(const balancing_options& rules) {
  using namespace std::chrono_literals;
  require(rules.interval >= 10ms && rules.interval <= 1h, "balancing.interval",
          "must be from 10ms to 1h");
  require(rules.split_rate > 0, "balancing.split_rate", "must be above zero");
  require(rules.split_size > 0, "balancing.split_size", "must be above zero");
  require_span(rules.merge_after, "balancing.merge_after");
  require_span(rules.move_cooldown, "balancing.move_cooldown");
  require(rules.busy_percent > 0, "balancing.busy_percent", "must be above zero");
  require(rules.full_percent > 0 && rules.full_percent <= 100, "balancing.full_percent",
          "must be from 1 to 100");
  require(rules.moves_max <= 1024, "balancing.moves_max", "must be at most 1024");
}

void validate_upkeep(const upkeep_options& rules) {
  using namespace std::chrono_literals;
  require(rules.interval >= 10ms && rules.interval <= 1h, "upkeep.interval",
          "must be from 10ms to 1h");
  require(rules.backlog_max > 0, "upkeep.backlog_max", "must be above zero");
  require_span(rules.index_wait, "upkeep.index_wait");
  require_span(rules.stale_after, "upkeep.stale_after");
  require_span(rules.unused_after, "upkeep.unused_after");
  require_span(rules.sweep_interval, "upkeep.sweep_interval");
  require_span(rules.repair_after, "upkeep.repair_after");
  require(rules.repair_rate > 0, "upkeep.repair_rate", "must be above zero");
  require(rules.shared_log_max > 0, "upkeep.shared_log_max", "must be above zero");
}

void validate_pools(const std::vector<pool_options>& pools) {
  std::set<std::string_view, less_ignoring_case> names;
  for (const pool_options& each : pools) {
    result<void>(check_name("pool", each.name)).value();
    require(names.insert(each.name).second, "pools", "names " + excerpt(each.name) + " twice");
  }
}

}  // namespace

result<void> options::validate() const {
  return detail::capture<void>([&] {
    require(memory_budget >= std::uint64_t{16} << 20, "memory_budget", "must be at least 16MiB");
    require(timeout.count() > 0, "timeout", "must be above zero");
    require(busy_wait.count() >= 0, "busy_wait", "must not be negative");
    require(threads <= 1024, "threads", "must be at most 1024");
    require(page_work > 0, "page_work", "must be above zero");
    require(snapshot_timeout.count() > 0 && snapshot_timeout <= std::chrono::years(100),
            "snapshot_timeout", "must be from 1 ms to 100 years");
    validate_pools(pools);
    validate_balancing(balancing);
    validate_upkeep(upkeep);
  });
}

}  // namespace tablecast
