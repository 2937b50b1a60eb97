#pragma once

#include "host/move_registry.hpp"
#include "host/partition_set.hpp"
#include "host/pool_set.hpp"

#include <map>

namespace tablecast {

/// Starts and stops serving a pool while the node runs. To the rest of the host, it is as if the
/// pool had crashed, and were opened again here or elsewhere.
class leadership final : public leadership_messages {
 public:
  leadership(const node_context& context, range_map& routes, partition_set& partitions,
             move_registry& moves, std::stop_token stopping)
      : context_(context),
        routes_(routes),
        partitions_(partitions),
        moves_(moves),
        stopping_(std::move(stopping)) {}

  future<void> handle(lead_pool asked) override;
  future<void> handle(resign_pool asked) override;

  /// Gives up each pool that this catalog does not have this node lead. It waits for nothing, so it
  /// can come before the node admits to having that catalog.
  void follow(const catalog_snapshot& catalog);

  /// Ends once nothing is left of the pools that it has given up.
  future<void> finish();

 private:
  /// What a pool holds, as it is before it is served.
  struct contents {
    std::vector<range_descriptor> ranges;
    std::vector<move_record> moves;
    std::set<table_id> tables;
    std::vector<intent> intents;
    std::vector<std::vector<range_descriptor>> unclaimed{};  ///< For each table.
  };

  void serve(const pool_ptr& led, const contents& found);
  void resign(const pool_ptr& led);
  future<void> clear_up(pool_id id, std::set<table_id> tables, std::vector<future<void>> actors);

  const node_context context_;
  range_map& routes_;
  partition_set& partitions_;
  move_registry& moves_;
  const std::stop_token stopping_;
  std::set<pool_id> draining_;
  notifier cleared_;
};

}  // namespace tablecast
