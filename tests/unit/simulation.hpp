#pragma once

#include "supervisor/policy.hpp"

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <vector>

namespace tablecast::testing {

/// Writes that arrive at random times. `key` is given the time in seconds, and a random number
/// from 0 to 1.
struct workload {
  double rate = 0;
  std::function<std::uint64_t(double now, double chance)> key{};
};

/// One table on simulated time, with the real meters and the real policy. It carries out each
/// decision, and throws if one is impossible or breaks a pin, a reservation or a cap.
class simulation {
 public:
  struct range {
    range_report report;
    std::shared_ptr<load_meter> meter = std::make_shared<load_meter>();
    double arrives_at = 0;
    double rate = 0;  ///< Over the last interval.
  };

  /// What happened during one `run`.
  struct summary {
    std::map<event_kind, std::size_t> changes;
    std::optional<double> first_split;  ///< In seconds from the run's start.
    double last_change = 0;
    std::map<advice_kind, double> advised;  ///< For how many seconds.
    std::size_t last_findings = 0;

    std::size_t all_changes() const;
  };

  /// With more than one shard the table is hashed. Its ranges are dealt out over the pools.
  simulation(std::size_t pool_count, shard_id shards = 1, const balancing_options& rules = {});

  static std::string key_of(std::uint64_t number);

  void add_pool();

  /// Starts a range at the key, as the policy might have.
  range& cut(std::uint64_t key, pool_id pool);

  summary run(double seconds, const workload& load = {});

  double hottest_range() const;
  double busiest_pool() const;
  std::size_t ranges_on(pool_id pool) const;
  std::uint64_t bytes_on(pool_id pool) const;

  std::vector<pool_report> pools;
  std::map<position, range> ranges;

 private:
  range& range_at(const position& key);
  range& divide(const position& at);
  void play(const workload& load);
  survey take_survey();
  void carry_out(const decision& decided);
  void merge(const range_span& span);
  void move(range& moved, pool_id target);
  load_meter::clock::time_point time_at(double seconds) const;

  const balancing_options rules_;
  const double interval_ = std::chrono::duration<double>(rules_.interval).count();
  const shard_id shards_;
  balancing_policy policy_{rules_};
  std::mt19937_64 random_;

  // Ahead of the real time at which each meter is made.
  const load_meter::clock::time_point start_ = load_meter::clock::now() + std::chrono::days(1);
  double now_ = 0;

  /// The least and the greatest key that each shard has been sent.
  std::map<shard_id, std::pair<std::uint64_t, std::uint64_t>> edges_;
};

}  // namespace tablecast::testing
