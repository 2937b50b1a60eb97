#pragma once

#include "supervisor/catalog_writer.hpp"

#include <stop_token>
#include <string>
#include <utility>

namespace tablecast {

/// Takes each node that leads a pool through the steps of a backup, and starts again if one loses
/// its pool meanwhile.
///
/// The pools are checkpointed at different moments. That is consistent because no range moves in
/// between, and no index is ahead of its table: each is replayed from its stored position.
class backup_driver {
 public:
  backup_driver(const node_context& context, const catalog& records, catalog_writer& catalog,
                index_runner& indexes, std::stop_token stopping)
      : context_(context),
        records_(records),
        catalog_(catalog),
        indexes_(indexes),
        stopping_(std::move(stopping)) {}

  future<backup_info> back_up(std::string directory, backup_options settings);

 private:
  future<void> attempt(std::string directory, backup_options settings);
  future<void> drive();
  future<backup_manifest> take_checkpoints();

  /// Waits for every node before it fails as the first did.
  future<backup_step::reply> take_everywhere(backup_step::kind next);

  const node_context context_;
  const catalog& records_;
  catalog_writer& catalog_;
  index_runner& indexes_;
  const std::stop_token stopping_;
  range_locks backups_;
  backup_step step_;
  std::map<pool_id, std::string> leaders_;  ///< As the attempt began.
};

}  // namespace tablecast
