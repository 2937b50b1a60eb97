#pragma once

#include "pool/consumer_positions.hpp"
#include "supervisor/catalog_writer.hpp"
#include "supervisor/index_definitions.hpp"

#include <filesystem>

namespace tablecast {

/// Makes the tables whole again after pools have been lost. Each range that no pool has any more is
/// moved to a live one, as if from the lost pool: with a backup's entities, or empty.
class lost_ranges {
 public:
  /// A backup is unpacked under `directory`.
  lost_ranges(const node_context& context, catalog_writer& catalog, index_definitions& indexes,
              log_store* logs, std::filesystem::path directory, std::stop_token stopping)
      : context_(context),
        catalog_(catalog),
        indexes_(indexes),
        logs_(logs),
        directory_(std::move(directory)),
        stopping_(std::move(stopping)) {}

  /// For people: the ranges of users' tables that these pools were last heard to have.
  std::vector<std::string> describe_ranges_in(const std::set<pool_id>& pools) const;

  /// Fails unless the backup, if one is named, is one of this cluster.
  future<void> check_backup(removal_options settings) const;

  /// Then it forgets the lost pools. After a failure, it can be called again.
  future<std::vector<lost_range>> replace(removal_options settings);

 private:
  future<std::vector<range_span>> find_gaps() const;
  future<void> restart_followers(table_id table);
  std::vector<incoming_move> plan_moves(const std::vector<range_span>& gaps, pool_id lost) const;
  positions_by_consumer copy_from_backup(const removal_options& settings,
                                         const std::vector<incoming_move>& moves,
                                         const std::set<std::uint64_t>& lost_identities) const;
  future<void> restore_positions(positions_by_consumer restored);

  const node_context context_;
  catalog_writer& catalog_;
  index_definitions& indexes_;
  log_store* const logs_;
  const std::filesystem::path directory_;
  const std::stop_token stopping_;
};

}  // namespace tablecast
