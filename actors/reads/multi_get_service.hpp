#pragma once

#include "data_source.hpp"
#include "protocol/node_context.hpp"

#include <map>
#include <mutex>
#include <stop_token>
#include <vector>

namespace tablecast {

/// Reads entities of many partitions without showing part of a transaction. Thread-safe.
///
/// A read locks its rows as a transaction does, node after node. Each node but the last keeps its
/// lock until the end, and then confirms that it never lost it.
class multi_get_service final : public multi_get_messages {
 public:
  multi_get_service(const node_context& context, data_source& source, key_locks& locks,
                    std::stop_token closing)
      : context_(context), source_(source), locks_(locks), closing_(std::move(closing)) {}

  /// As `data_source::get_many`.
  std::vector<found_entities> get_many(const std::vector<keys_in_table>& wanted,
                                       expired_rows expired, time_point due,
                                       const std::stop_token& stop);

  future<read_entities::reply> handle(read_entities asked) override;
  future<void> handle(unlock_entities asked) override;

 private:
  struct kept_lock {
    key_locks::handle lock;

    /// A lock protects the rows only while their ranges stay on this node.
    std::vector<std::shared_ptr<const generation>> generations;
  };

  std::vector<found_entities> read_from_nodes(const std::vector<keys_in_table>& wanted,
                                              expired_rows expired, time_point due);
  read_entities::reply read_for_node(const read_entities& asked);
  std::vector<found_entities> read_here(const std::vector<keys_in_table>& wanted,
                                        expired_rows expired, time_point due,
                                        const std::stop_token& stop) const;
  lock_keys locks_for(const std::vector<keys_in_table>& wanted) const;
  std::size_t count_shards(const std::vector<keys_in_table>& wanted) const;
  void check_intact(const kept_lock& kept) const;

  const node_context context_;
  data_source& source_;
  key_locks& locks_;
  const std::stop_token closing_;
  job_queue readers_{context_.workers, /*width=*/64};

  std::mutex mutex_;
  // The ids start anywhere, so that one from before a restart means nothing.
  std::uint64_t last_id_ = random_number() / 2;
  std::map<std::uint64_t, kept_lock> kept_;
};

}  // namespace tablecast
