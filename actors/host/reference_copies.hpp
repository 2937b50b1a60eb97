#pragma once

#include "host/host_files.hpp"
#include "index/index_actor.hpp"

#include <cstdint>
#include <map>
#include <optional>

namespace tablecast {

/// Keeps an index actor for this node's copy of each reference table.
class reference_copies {
 public:
  /// `cluster` is the cluster's identity.
  reference_copies(const node_context& context, data_source& source, const host_files& files,
                   std::uint64_t cluster)
      : context_(context), source_(source), files_(files), cluster_(cluster) {}

  /// Starts and stops the actors, and erases the copies of dropped tables. Calls of these two must
  /// not overlap.
  future<void> reconcile();
  future<void> close();

 private:
  const node_context context_;
  data_source& source_;
  const host_files& files_;
  const std::uint64_t cluster_;

  std::optional<std::uint64_t> reconciled_;  // The version of the definitions.
  pool_ptr copies_;
  std::map<table_id, address<index_actor_messages>> actors_;
};

}  // namespace tablecast
