#pragma once

#include "catalog/records.hpp"
#include "future.hpp"
#include "protocol/cluster_map.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// How long a node may go by its definitions after it has found them to be the latest.
inline constexpr std::chrono::seconds definitions_lease{2};

/// How far a node's directory has come. An old copy of the directory is behind.
struct incarnation {
  std::uint64_t number =
      0;  ///< Rises at each start and stop, and now and then while it is written to.
  std::uint64_t run = 0;  ///< Chosen at random at each start.

  bool supersedes(const incarnation& other) const {
    return number > other.number || (number == other.number && run != other.run);
  }
  void serialize(auto& archive) { archive(number, run); }
};

inline error superseded_error(std::string_view node) {
  return {errc::locked,
          fmt::format("this directory is an old copy of node {}, which has since run from another "
                      "or been removed; "
                      "start that one, an empty directory, or a new cluster from a backup",
                      node)};
}

/// Who is up, who is the supervisor, and what the catalog holds, as all nodes must agree. There is
/// a form for a store of one process, and one over etcd. Thread-safe. The calls block, and throw
/// `errc::unavailable` if they changed nothing, or else `outcome_unknown`.
class coordinator {
 public:
  virtual ~coordinator() = default;

  // Leases.

  /// Takes a lease for the node, or renews it. Throws `errc::in_use`
  /// while the node is running elsewhere, and `locked` if it has a later incarnation.
  virtual void renew_lease(const std::string& address, const incarnation& own) = 0;

  /// How long a lease lasts, as it was last granted. It does not block.
  virtual std::chrono::milliseconds lease_time() const = 0;

  /// Does nothing without a lease.
  virtual void record(const incarnation& own) = 0;

  /// So that nobody need wait for the lease to expire.
  virtual void release_lease() = 0;

  /// Makes every directory of that node an old copy, and lets a new one take its name. Throws
  /// `errc::in_use` while it has a lease.
  virtual void forget(const std::string& node) = 0;

  /// Gives the cluster to a coordinator that has none, as after the loss of its data.
  virtual void refound() = 0;

  // Watching, and elections.

  struct view {
    election supervisor;   ///< Of term 0 if there is none.
    bool has_won = false;  ///< Whether that is this node, under its present lease.
    std::optional<catalog_version> catalog;         ///< Empty until a supervisor has stored one.
    std::map<std::string, std::string> live_nodes;  ///< With their addresses.

    /// A change that `catalog` lacks waits for this node until then. `time_point::max()` means that
    /// nobody else changes anything, so that there is no need to look again.
    time_point valid_until{};

    /// Why the node could not stand for election, or resign. The rest holds all the same.
    error election_failure{};
  };

  /// If nobody is the supervisor and `may_lead`, this node becomes it, in a term after `known`. It
  /// resigns if it may not lead, or if `known` is later than its own election.
  virtual view observe(bool may_lead, const election& known) = 0;

  /// What an operator must mend.
  virtual std::vector<std::string> alarms() = 0;

  // The catalog.

  /// Parts that `commit` can each store at once.
  virtual std::vector<std::vector<effects::change>> split(
      std::vector<effects::change> changes) const = 0;

  /// Compares and swaps. Returns the nodes that have a lease, or nothing if the catalog is not at
  /// `before`. Throws `errc::moved` if the term has ended.
  virtual std::optional<std::set<std::string>> commit(std::uint64_t term,
                                                      const catalog_version& before,
                                                      const catalog_update& update) = 0;

  virtual std::optional<catalog_version> stored_version() = 0;
  virtual catalog_update load() = 0;

  /// For a coordinator that has no catalog, or has gone back to an earlier one.
  virtual void replace(std::uint64_t term, const catalog_update& whole) = 0;

  /// Makes the calls that are under way, and all later ones, fail at once.
  virtual void close() = 0;
};

}  // namespace tablecast
