#pragma once

// The messages of the membership actor.

#include "protocol/cluster_map.hpp"
#include "protocol/coordinator.hpp"
#include "protocol/message.hpp"

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace tablecast {

/// The first message. `address` is where the node listens, and is empty outside a cluster. It goes
/// on without the coordinator if need be, and fails only if that refuses this node.
struct join_cluster {
  using reply = void;
  std::string address;
};

struct clock_report {
  datetime time;
  datetime position;
  bool has_gone_back = false;
  datetime wall_time{};  ///< Ahead of `time` while a leap is being ignored.

  void serialize(auto& archive) { archive(time, position, has_gone_back, wall_time); }
};

/// Each node sends it to every other, twice a second.
struct heartbeat {
  struct reply {
    /// If so, and if the receiver is the supervisor, it will not let a change of definitions return
    /// within the time of a lease without the sender.
    bool is_accepted = false;
    incarnation latest;  ///< Of the sender, as far as the receiver knows.
    catalog_version catalog;
    clock_report clock;
    std::vector<node_descriptor> newer;

    void serialize(auto& archive) { archive(is_accepted, latest, catalog, clock, newer); }
  };
  static constexpr message_traits traits{"node.heartbeat", need::nothing, std::chrono::seconds(1)};

  std::string sender;
  std::string address;
  incarnation own;
  bool is_vouched_for = false;            ///< By the coordinator, just now.
  std::map<std::string, datetime> known;  ///< The descriptors that the sender has.

  void serialize(auto& archive) { archive(sender, address, own, is_vouched_for, known); }
};

/// As `admin::refound`.
struct refound_cluster {
  using reply = void;
};

using membership_messages = handles<join_cluster, heartbeat, refound_cluster>;

/// What the membership actor publishes.
struct membership_status {
  /// Why the node serves nothing: nobody has confirmed it yet, or it is an old copy.
  error refusal{errc::unavailable, "the node is starting"};

  /// Until then, no change of definitions can have returned without this node knowing of it.
  time_point lease_end{};

  /// The term in which its supervisor actor runs, or 0.
  std::uint64_t supervisor_term = 0;

  error coordinator_failure;
  std::vector<std::string> coordinator_alarms;

  /// Whether it has an earlier catalog than this node, as it may after a restore from a snapshot.
  bool is_coordinator_behind = false;

  /// Those that have a lease at the coordinator.
  std::set<std::string> live_nodes;

  /// When each node's last heartbeat was accepted.
  std::map<std::string, time_point> heard_at;

  /// The same, but with those that the last run may have accepted.
  std::map<std::string, time_point> promised_at;
};

}  // namespace tablecast
