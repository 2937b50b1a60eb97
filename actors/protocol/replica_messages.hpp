#pragma once

// The messages about a node's replicas. Those without `traits` come only from its own node.

#include "pool/replication.hpp"
#include "protocol/message.hpp"
#include "protocol/node_wire.hpp"
#include "system/actor.hpp"

#include <cereal/types/map.hpp>

#include <map>
#include <string>
#include <vector>

namespace tablecast {

// For the host, from a replica actor.

/// Opens the replica, or creates one that has yet to be rebuilt.
struct open_replica {
  using reply = replica_ptr;
  pool_record pool;
};

using replica_file_messages = handles<open_replica>;

/// Serves the replica's ranges, unless that epoch has ended. `pool::pool` has the contract.
struct lead_pool {
  using reply = void;
  replica_ptr stored;
  std::uint64_t epoch = 0;
  std::shared_ptr<shared_log> log;
};

/// Stops serving them. The reply comes once nothing more is written to the replica.
struct resign_pool {
  using reply = void;
  pool_id pool = 0;
};

using leadership_messages = handles<lead_pool, resign_pool>;

// For the host, from others.

struct replica_report {
  std::uint64_t log = 0;  ///< The id of the one that it follows.
  log_offset applied{};
  log_offset durable{};
  bool is_complete = false;
  bool is_leading = false;  ///< Whether it takes writes, as the node's catalog wants it to.
  bool is_log_lost = false;
  std::string problem{};

  void serialize(auto& archive) {
    archive(log, applied, durable, is_complete, is_leading, is_log_lost, problem);
  }
};

struct describe_replicas {
  struct reply {
    std::map<pool_id, replica_report> replicas;
    /// Where the node wants the logs of its own pools. Empty until it has reached that etcd.
    std::optional<std::vector<std::string>> log_etcd = std::vector<std::string>();
    bool is_leaving = false;

    void serialize(auto& archive) { archive(replicas, log_etcd, is_leaving); }
  };

  static constexpr message_traits traits{"replica.describe", need::confirmation,
                                         std::chrono::seconds(1)};

  void serialize(auto& /*archive*/) {}
};

/// Has standbys take over the node's pools, as far as they can at once.
struct prepare_to_leave {
  using reply = void;
};

using replica_messages = handles<describe_replicas, prepare_to_leave>;

// Reads, which are handled where they arrive.

struct read_replica {
  using reply = replica_chunk;
  static constexpr message_traits traits{"replica.read", need::confirmation};
  pool_id pool = 0;
  log_address log;
  replica_cursor from;

  void serialize(auto& archive) { archive(pool, log, from); }
};

void serialize(auto& archive, replica_chunk& chunk) {
  archive(chunk.secret, chunk.as_of, chunk.keys, chunk.rest);
}

/// Waits for the replica to apply that `snapshot_request`, and yields the snapshot's digest.
struct digest_replica {
  using reply = std::uint64_t;
  static constexpr message_traits traits{"replica.digest", need::confirmation, no_timeout};
  pool_id pool = 0;
  std::uint64_t token = 0;

  void serialize(auto& archive) { archive(pool, token); }
};

using replica_read_messages = handles<read_replica, digest_replica>;

}  // namespace tablecast
