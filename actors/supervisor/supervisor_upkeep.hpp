#pragma once

#include "supervisor/expiry_definitions.hpp"
#include "supervisor/feed_definitions.hpp"
#include "supervisor/index_definitions.hpp"
#include "supervisor/layout_definitions.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <tuple>
#include <utility>

namespace tablecast {

/// At each interval of the upkeep, goes on with whatever the catalog says is unfinished: it
/// rebuilds stale indexes, deletes expired entities, and moves feeds' horizons on. What fails is
/// tried again.
class supervisor_upkeep {
 public:
  supervisor_upkeep(const node_context& context, index_runner& runner, index_definitions& indexes,
                    feed_definitions& feeds, expiry_definitions& expiry, layout_definitions& layout,
                    std::stop_token stopping)
      : context_(context),
        runner_(runner),
        indexes_(indexes),
        feeds_(feeds),
        expiry_(expiry),
        layout_(layout),
        stopping_(std::move(stopping)) {}

  /// Mends what an earlier format, a wrong clock or a crash has left in the definitions.
  future<void> mend_definitions();

  future<void> run();

 private:
  enum class job_kind : std::uint8_t { mend, rebuild, replace, forget, sweep, advance_horizon };

  /// With the least rest, so that a shorter one, such as for a new retention, applies at once.
  using job_key = std::tuple<job_kind, table_id, std::chrono::milliseconds>;

  void look_after(const range_map::table_ptr& table);

  /// Starts the job, unless the last one of its kind for this id is still running or resting. The
  /// job yields the share of its time that it must make up for by resting.
  void start_when_rested(job_kind kind, table_id id, std::chrono::milliseconds least_rest,
                         std::function<future<double>()> job);
  future<void> run_job(job_key key, std::function<future<double>()> job);
  future<double> rebuild(table_id table, table_id index);
  future<double> sweep(table_id table);

  const node_context context_;
  index_runner& runner_;
  index_definitions& indexes_;
  feed_definitions& feeds_;
  expiry_definitions& expiry_;
  layout_definitions& layout_;
  const std::stop_token stopping_;
  std::map<job_key, time_point> resting_until_;
};

}  // namespace tablecast
