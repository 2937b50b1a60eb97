#pragma once

#include "membership/node_notes.hpp"
#include "system/range_locks.hpp"

#include <functional>
#include <string>

namespace tablecast {

/// This node's right to serve: whether it is the latest incarnation of the node, and until when its
/// definitions count as the latest. The coordinator vouches for both. Without it, all the other
/// members together do. It publishes the `membership_status`.
class node_lease {
 public:
  node_lease(const node_context& context, node_notes& notes, std::stop_token stopping)
      : context_(context), notes_(notes), stopping_(std::move(stopping)) {}

  /// Call first.
  future<void> begin_run();

  const incarnation& own() const { return own_; }
  const membership_status& status() const { return status_; }
  void update(const std::function<void(membership_status&)>& change);

  /// Somebody who would know has no later incarnation.
  future<void> confirm();

  /// Somebody has. The node serves nothing from now on.
  void refuse(error reason);
  bool is_refused() const { return is_refused_; }

  /// Makes any copy of the directory that has been taken so far an old one.
  future<void> advance();

  /// Fetches the catalog if this node lacks that version's definitions, and fails if it cannot.
  future<void> catch_up(std::string source, catalog_version latest);

  /// Call once the node has the definitions that were the latest a lease before `end`.
  void extend(time_point end);

  /// Whether the coordinator has vouched for it just now.
  bool is_vouched_for() const { return steady_now() < vouched_for_until_; }
  void note_vouched_for(time_point until) { vouched_for_until_ = until; }

  /// Runs work on the notes in its turn, on a worker.
  future<void> use_notes(std::function<void(node_notes&)> work);

 private:
  future<void> fetch(std::string source, std::uint64_t sequence);

  const node_context context_;
  node_notes& notes_;
  const std::stop_token stopping_;
  range_locks using_notes_;
  std::set<std::string> fetching_from_;
  notifier fetched_;
  incarnation own_;
  membership_status status_;
  time_point vouched_for_until_{};
  bool is_refused_ = false;
};

}  // namespace tablecast
