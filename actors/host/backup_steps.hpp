#pragma once

#include "backup/backup_verifier.hpp"
#include "backup/pool_backups.hpp"
#include "host/handovers.hpp"
#include "host/host_files.hpp"
#include "partition/write_path.hpp"

#include <cstdint>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

namespace tablecast {

/// This node's part in a backup.
class backup_steps final : public backup_messages {
 public:
  backup_steps(const node_context& context, const host_files& files, move_registry& moves,
               handovers& handover, write_path& writes, const std::stop_token& stopping)
      : context_(context),
        files_(files),
        locks_(moves.departures),
        handovers_(handover),
        writes_(writes),
        stopping_(stopping) {}

  future<backup_step::reply> handle(backup_step asked) override;

  /// Waits for the step under way, and gives the backup up.
  future<void> finish();

 private:
  future<void> abandon();
  future<void> pause(backup_step step);
  future<void> end_pause_if_orphaned(std::string name);
  future<void> wait_for_moves_to_resolve();
  void check_pools_are_settled() const;
  future<void> take_checkpoints();

  // These block.
  backup_step::reply copy(const backup_step& step);
  std::set<std::string> find_damaged(const backup_step& step, backup_verifier& verifier) const;
  void publish(const backup_step& step) const;

  void warn(const backup_step& step, std::string message) const;

  const node_context context_;
  const host_files& files_;
  range_locks& locks_;
  handovers& handovers_;
  write_path& writes_;
  const std::stop_token stopping_;

  range_locks steps_;
  std::string name_;
  time_point stepped_at_;
  range_locks::handle no_moves_;
  std::map<std::uint64_t, checkpoint> checkpoints_;  // By the pools' identities.
  std::vector<std::uint64_t> copied_;
};

}  // namespace tablecast
