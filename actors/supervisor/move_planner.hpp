#pragma once

#include <tablecast/options.hpp>

#include "protocol/survey.hpp"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace tablecast {

/// What the policy has concluded about a range.
struct range_state {
  double load = 0;          ///< Smoothed operations a second, with large writes weighing more.
  bool is_measured = true;  ///< Whether `load` is known.
  bool is_taken = false;    ///< Something else is being done to it.
  bool is_resting = false;  ///< It was moved lately.
};

/// Chooses the moves of one pass, each with the earlier ones counted in.
///
/// Only a busy pool gives up a range for load, and no other move may make a pool busy or full. So
/// one rule cannot undo the work of another.
class move_planner {
 public:
  /// There is a state for each of the survey's ranges.
  move_planner(const balancing_options& rules, const survey& seen, std::vector<range_state> states);

  void relieve_full_pools();

  /// Acts on the pools that are in `were_busy` and still are. Returns those that are busy now.
  std::set<pool_id> relieve_busy_pools(const std::set<pool_id>& were_busy);

  /// Evens out the number of each table's shards on the open pools.
  void spread_hashed_tables();

  /// Moves the range at this index, if the target can take it.
  void bring_to(std::size_t range, pool_id target, const std::string& reason);

  const std::vector<decision>& decisions() const { return decisions_; }

 private:
  struct pool_state {
    const pool_report* report = nullptr;
    double load = 0;
    std::uint64_t stored_bytes = 0;
    std::uint64_t queued_bytes = 0;
    bool is_measured = true;
    std::vector<std::size_t> ranges{};
  };

  bool can_move(std::size_t range) const;
  bool has_room(const pool_state& target, std::size_t range) const;
  bool stays_calm(const pool_state& target, std::size_t range) const;
  bool relieve(pool_state& busy);
  void spread(std::size_t first, std::size_t end);
  void move(std::size_t range, pool_state& target, std::string reason);

  const balancing_options& rules_;
  const survey& survey_;
  std::vector<range_state> states_;
  std::map<pool_id, pool_state> pools_;
  double busy_load_ = 0;
  std::uint64_t moves_left_;
  std::vector<decision> decisions_;
};

}  // namespace tablecast
