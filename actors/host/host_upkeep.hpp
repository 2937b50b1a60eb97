#pragma once

#include "host/compaction_queue.hpp"
#include "host/handovers.hpp"
#include "host/load_sampler.hpp"
#include "reads/problems.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>
#include <utility>

namespace tablecast {

/// What a node does for itself at each interval of the upkeep, and whatever of that it is asked
/// for.
class host_upkeep final : public upkeep_messages {
 public:
  host_upkeep(const node_context& context, data_source& source, move_registry& moves,
              handovers& handover, compaction_queue& compactions, std::stop_token stopping)
      : context_(context),
        source_(source),
        moves_(moves),
        handovers_(handover),
        compactions_(compactions),
        stopping_(std::move(stopping)) {}

  future<survey> handle(report_load asked) override;
  future<void> handle(trim_logs asked) override;
  future<void> handle(check_pool_removable asked) override;

  future<void> run();

 private:
  struct trim_history {
    time_point at{};
    std::uint64_t written_bytes = 0;
    datetime through{};  ///< The position through which entries have been erased.
    datetime horizon{};  ///< The feed's, at that time.
    bool is_under_way = false;
  };

  void probe_pools_in_doubt(const std::shared_ptr<change_log>& log) const;
  future<void> trim_if_due(range_map::table_ptr table);
  future<void> check_pool_is_empty(pool_id id);

  const node_context context_;
  data_source& source_;
  move_registry& moves_;
  handovers& handovers_;
  compaction_queue& compactions_;
  const std::stop_token stopping_;

  range_locks sampling_;
  load_sampler sampler_{context_};
  problem_watch problems_;
  std::map<table_id, trim_history> trims_;
};

}  // namespace tablecast
