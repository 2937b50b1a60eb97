#pragma once

#include "host/range_changes.hpp"
#include "reads/surveys.hpp"

#include <cstdint>
#include <map>
#include <stop_token>
#include <vector>

namespace tablecast {

/// Brings this node's ranges to where the lookup maps and the pools' settings want them. Those are
/// the whole stored intent of a drain or of a map's edit, so doing this again resumes whatever was
/// cut short.
class placement final : public placement_messages {
 public:
  placement(const node_context& context, range_changes& changes, move_registry& moves,
            cluster_surveys& surveys)
      : context_(context), changes_(changes), locks_(moves.departures), surveys_(surveys) {}

  future<void> handle(reconcile_placement asked) override;

  /// Does that by itself after each change of the catalog or of the ranges, and after a failure.
  future<void> keep_reconciling(std::stop_token stop);

 private:
  /// How full each pool is, for choosing the homes of ranges that may go anywhere.
  struct pool_fill {
    catalog_ptr as_of;
    std::vector<pool_report> pools;
    std::map<pool_id, double> bytes;
  };

  future<void> reconcile_table(table_id id, pool_fill* fill);

  /// These two yield whether they found anything to do.
  future<bool> cut_at_boundaries(table_id id);
  future<bool> move_misplaced(table_id id, pool_fill* fill);

  future<pool_id> choose_home(std::uint64_t stored_bytes, pool_fill* fill);

  const node_context context_;
  range_changes& changes_;
  range_locks& locks_;
  cluster_surveys& surveys_;
  int passes_under_way_ = 0;
  bool has_failed_ = false;
};

}  // namespace tablecast
