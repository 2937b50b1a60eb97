#pragma once

#include "cluster/switchboard.hpp"
#include "supervisor/range_scan.hpp"

#include <set>

namespace tablecast::cluster {

/// Reading and writing the rows of ranges on any node. `peers` has the contracts. Thread-safe.
class remote_rows {
 public:
  remote_rows(node& store, const standing& self, switchboard& board, own_card& card);

  std::unique_ptr<range_snapshot> open(const range_place& place, expired_rows expired);
  void send(const chore& work);

  /// Lets go of the snapshots that other nodes have not used since then.
  void forget_snapshots(deadline::clock::time_point unused_since);

  /// Has other nodes keep the snapshots that this one holds, used or not.
  void renew_borrowed();

 private:
  class borrowed_snapshot;

  struct lent_snapshot {
    std::shared_ptr<range_scan> rows;
    deadline::clock::time_point used_at;
  };

  void serve_snapshots();
  std::shared_ptr<range_scan> lent(std::uint64_t id);
  void carry_out(std::uint64_t authority, chore work);
  cluster_map::entry owner_of(const range_place& place) const;

  node& store_;
  const standing& self_;
  switchboard& board_;
  own_card& card_;

  std::mutex fence_;
  std::mutex mutex_;
  std::uint64_t last_id_;
  std::map<std::uint64_t, lent_snapshot> lent_;
  std::map<std::string, std::set<std::uint64_t>> borrowed_;  // By node.
};

}  // namespace tablecast::cluster
