#include "supervisor/replica_policy.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {

using namespace std::chrono_literals;

/// Each rule changes `change_` and returns true, or leaves the pool to the next.
class replica_policy::pool_review {
 public:
  pool_review(replica_policy& policy, round& shared, const pool_record& pool)
      : policy_(policy), round_(shared), pool_(pool), set_(shared.catalog.replicas(pool)) {}

  std::optional<replica_change> decide() {
    if (set_.is_lost() || (!set_.log && round_.copies == 1)) return std::nullopt;
    note_failures();
    const bool has_decided =
        replace_lost_log() || replace_leader() || note_rebuilds() ||
        (!set_.log && is_complete(leader_) && add_replica()) ||
        (is_well(leader_) &&
         (add_replica() || drop_replica() || leave_log() ||
          (round_.is_calm && (move_log() || spread_leaders() || spread_replicas()))));
    return has_decided ? std::optional(std::move(change_)) : std::nullopt;
  }

 private:
  using node_list = std::vector<std::string>;

  // What is known of a node, and of its replica.

  const describe_replicas::reply* answer_of(const std::string& node) const {
    const auto found = round_.seen.nodes.find(node);
    return found != round_.seen.nodes.end() && found->second ? &*found->second : nullptr;
  }

  /// Null unless it follows the pool's present log.
  const replica_report* report_of(const std::string& node) const {
    const describe_replicas::reply* told = answer_of(node);
    if (told == nullptr || !told->replicas.contains(pool_.id)) return nullptr;
    const replica_report& report = told->replicas.at(pool_.id);
    return report.log == set_.log.id ? &report : nullptr;
  }

  bool is_complete(const std::string& node) const {
    return report_of(node) != nullptr && report_of(node)->is_complete;
  }

  bool is_well(const std::string& node) const {
    const replica_report* report = report_of(node);
    if (report == nullptr) return false;
    return set_.is_led_by(node) ? report->is_leading : report->problem.empty();
  }

  bool is_staying(const std::string& node) const {
    return round_.open_nodes.contains(node) && answer_of(node) != nullptr &&
           !answer_of(node)->is_leaving;
  }

  bool is_in_sync(const std::string& node) const { return is_well(node) && is_complete(node); }

  /// Whether it would keep the pool waiting for more than a moment, if it were to take over.
  bool is_far_behind(const std::string& node) const {
    constexpr std::uint64_t lag_bytes_max = 16 << 20;
    return std::ranges::any_of(set_.nodes, [&](const std::string& other) {
      return report_of(other) != nullptr &&
             report_of(other)->applied.bytes > report_of(node)->applied.bytes + lag_bytes_max;
    });
  }

  bool has_failed_for(const std::string& node, time_point::duration span) const {
    const auto since = policy_.failing_since_.find({pool_.id, node});
    return since != policy_.failing_since_.end() && round_.seen.now >= since->second + span;
  }

  /// Whether it is, or can be expected to become, one of the wanted replicas.
  bool counts(const std::string& node) const {
    return round_.open_nodes.contains(node) &&
           !has_failed_for(node, policy_.settings_.upkeep.repair_after);
  }

  void note_failures() {
    for (const std::string& node : set_.nodes) {
      is_well(node) ? void(policy_.failing_since_.erase({pool_.id, node}))
                    : void(policy_.failing_since_.try_emplace({pool_.id, node}, round_.seen.now));
    }
  }

  node_list holders_that(auto is_wanted) const {
    node_list found;
    std::ranges::copy_if(set_.nodes, std::back_inserter(found), is_wanted);
    return found;
  }

  node_list ready_standbys() const {
    return holders_that([&](auto& node) {
      return node != leader_ && is_in_sync(node) && is_staying(node) && !is_far_behind(node);
    });
  }

  /// The node that should get the next replica, if any can.
  std::optional<std::string> emptiest_other() const {
    node_list others;
    std::ranges::copy_if(round_.open_nodes, std::back_inserter(others),
                         [&](auto& node) { return !set_.contains(node) && is_staying(node); });
    if (others.empty()) return std::nullopt;
    return std::ranges::min(others, {}, [&](const std::string& node) {
      return std::pair(node != home_, round_.replicas_held[node]);
    });
  }

  // Changes.

  bool decided(std::string_view action, std::string reason) {
    change_.action = fmt::format("pool {}: {}", pool_.settings.name, action);
    change_.reason = std::move(reason);
    return true;
  }

  void set_leader(const std::string& node) {
    replica_set& next = change_.after;
    std::erase(next.nodes, node);
    next.nodes.insert(next.nodes.begin(), node);
    next.rebuilding.erase(node);
    next.is_vacant = false;
    ++next.epoch;
    policy_.led_since_[pool_.id] = round_.seen.now;
    for (const std::string& each : next.nodes) policy_.failing_since_.erase({pool_.id, each});
  }

  bool hand_to(const std::string& node, std::string reason) {
    set_leader(node);
    return decided(node + " takes over", std::move(reason));
  }

  /// The pool's own node chooses it, unless that has only taken the pool over from a removed one.
  std::optional<node_list> wanted_etcd() const {
    const bool is_inherited = pool_.settings.directory == replica_directory(pool_.id);
    return answer_of(home_) == nullptr || (is_inherited && set_.log) ? std::nullopt
                                                                     : answer_of(home_)->log_etcd;
  }

  void start_log() {
    replica_set& next = change_.after;
    next.log = {random_number(), wanted_etcd().value_or(set_.log.etcd)};
    next.log_epoch = next.epoch;
    next.rebuilding.insert(next.nodes.begin() + 1, next.nodes.end());
  }

  bool add(const std::string& node, std::string reason) {
    change_.after.nodes.push_back(node);
    change_.after.rebuilding.insert(node);
    if (!set_.log) start_log();
    return decided(node + " builds a copy", std::move(reason));
  }

  // The rules, in order.

  // Without the log, a replica that does not answer may have writes that no other has.
  bool replace_lost_log() {
    const auto has_lost_log = [&](auto& node) {
      return report_of(node) != nullptr && report_of(node)->is_log_lost;
    };
    if (holders_that(has_lost_log).empty()) return false;
    const node_list complete = holders_that([&](auto& node) { return is_complete(node); });
    const auto is_unknown = [&](auto& node) {
      return !set_.rebuilding.contains(node) && report_of(node) == nullptr;
    };
    if (complete.empty() || !holders_that(is_unknown).empty()) return false;

    const std::string latest = std::ranges::max(
        complete, {}, [&](const std::string& node) { return report_of(node)->applied.records; });
    if (!set_.is_led_by(latest)) set_leader(latest);
    start_log();
    return decided("starts a new log from the copy on " + latest, "etcd has lost its log");
  }

  bool replace_leader() {
    if (!set_.log) return false;
    const bool is_down = set_.is_vacant || !round_.seen.nodes.contains(leader_);
    node_list heirs = ready_standbys();
    if (is_down && heirs.empty())
      heirs = holders_that([&](auto& node) { return is_complete(node); });
    if (!is_well(leader_) && heirs.empty())
      heirs = holders_that([&](auto& node) { return node != leader_ && is_in_sync(node); });
    // A leader that is merely catching up is no slower than one that has further to go.
    if (const replica_report* own = report_of(leader_);
        !is_down && !is_well(leader_) && own != nullptr && own->is_complete) {
      std::erase_if(heirs, [&](auto& node) {
        return report_of(node)->applied.records < own->applied.records;
      });
    }
    if (heirs.empty()) return false;

    const std::string heir = std::ranges::min(heirs, {}, [&](const std::string& node) {
      return std::tuple(is_far_behind(node), round_.load_led[node], node != home_);
    });
    if (set_.is_vacant) return hand_to(heir, "it had no leader");
    if (is_down) return hand_to(heir, leader_ + " is down");
    // Otherwise it may be the supervisor that is cut off.
    if (answer_of(leader_) == nullptr)
      return round_.reaches_most && has_failed_for(leader_, 1500ms) &&
             hand_to(heir, leader_ + " is out of reach");
    if (has_failed_for(leader_, 2s)) return hand_to(heir, leader_ + " cannot write to it");
    if (answer_of(leader_)->is_leaving) return hand_to(heir, leader_ + " is stopping");
    return !round_.open_nodes.contains(leader_) && hand_to(heir, leader_ + " is drained");
  }

  bool note_rebuilds() {
    if (!set_.log) return false;
    for (const std::string& node : set_.nodes) {
      if (report_of(node) == nullptr || is_complete(node) != set_.rebuilding.contains(node))
        continue;
      if (change_.after.rebuilding.erase(node) > 0) return decided(node + " has a whole copy", "");
      change_.after.rebuilding.insert(node);
      return decided(node + " builds its copy anew", "it fell behind the log");
    }
    return false;
  }

  bool add_replica() {
    if (!set_.log && answer_of(home_) != nullptr && !wanted_etcd()) return false;
    const std::size_t counted = holders_that([&](auto& node) { return counts(node); }).size();
    const auto other = counted < round_.copies ? emptiest_other() : std::nullopt;
    return other && add(*other, fmt::format("it has {} of {} copies", counted, round_.copies));
  }

  bool drop_replica() {
    if (set_.nodes.size() <= round_.copies) return false;
    if (round_.copies == 1 && std::ranges::count(ready_standbys(), home_) > 0)
      return hand_to(home_, "it is to keep the only copy");

    const std::string spare =
        std::ranges::max(std::span(set_.nodes).subspan(1), {}, [&](const std::string& node) {
          return std::tuple(!counts(node), node != home_, round_.replicas_held[node],
                            !is_in_sync(node));
        });
    const auto stays = [&](auto& node) {
      return node != spare && is_in_sync(node) && counts(node);
    };
    if (holders_that(stays).size() < round_.copies) return false;
    change_.after.remove(spare);
    return decided(spare + " gives up its copy", "the pool has enough others");
  }

  bool leave_log() {
    if (!set_.log || round_.copies > 1 || set_.nodes.size() > 1) return false;
    change_.after.log = {};
    change_.after.log_epoch = set_.epoch;
    return decided("goes back to a log of its own", "it has one copy");
  }

  bool move_log() {
    if (!set_.log || wanted_etcd().value_or(set_.log.etcd) == set_.log.etcd) return false;
    start_log();
    return decided("starts a new log", home_ + " names another etcd for it");
  }

  // The margin keeps a pool from going back and forth.
  bool spread_leaders() {
    const auto since = policy_.led_since_.find(pool_.id);
    const node_list heirs = ready_standbys();
    if (heirs.empty() || (since != policy_.led_since_.end() &&
                          round_.seen.now < since->second + policy_.settings_.upkeep.repair_after))
      return false;

    const std::string idlest =
        std::ranges::min(heirs, {}, [&](const std::string& node) { return round_.load_led[node]; });
    const double relief = round_.load_led[leader_] - round_.load_led[idlest];
    return relief > 1.25 * policy_.weight_of(round_.seen, pool_.id) &&
           hand_to(idlest, leader_ + " leads more of the load");
  }

  // `drop_replica` then takes the one on the fullest node away.
  bool spread_replicas() {
    const auto other = emptiest_other();
    if (!set_.log || !other || set_.nodes.size() != round_.copies || !set_.rebuilding.empty())
      return false;
    if (*other == home_) return add(home_, "it is the pool's own node");
    const auto is_crowded = [&](auto& node) {
      return node != leader_ && node != home_ &&
             round_.replicas_held[node] >= round_.replicas_held[*other] + 2;
    };
    return !holders_that(is_crowded).empty() && add(*other, "it has fewer copies than others");
  }

  replica_policy& policy_;
  round& round_;
  const pool_record& pool_;
  const replica_set set_;
  const std::string leader_ = set_.leader();
  const std::string& home_ = pool_.settings.node;
  replica_change change_{pool_.id, set_, set_, "", ""};
};

// An idle pool counts for something, so that those are spread too.
double replica_policy::weight_of(const replica_survey& seen, pool_id pool) const {
  const auto load = seen.operations_per_second.find(pool);
  const auto busy_rate =
      static_cast<double>(std::max<std::uint64_t>(settings_.balancing.busy_rate, 1));
  return 1 + (load == seen.operations_per_second.end() ? 0 : load->second / busy_rate);
}

void replica_policy::count(round& shared, pool_id pool, const replica_set& set, int sign) const {
  for (const std::string& node : set.nodes) shared.replicas_held[node] += sign;
  shared.load_led[set.leader()] += sign * weight_of(shared.seen, pool);
}

std::vector<replica_change> replica_policy::review(const catalog_snapshot& catalog,
                                                   const replica_survey& seen) {
  const auto has_answered = [](const auto& node) { return node.second.has_value(); };
  const auto is_staying = [&](const std::string& node) {
    const auto found = seen.nodes.find(node);
    return found != seen.nodes.end() && found->second && !found->second->is_leaving;
  };
  round shared{catalog,
               seen,
               catalog.open_nodes(),
               catalog.copies_wanted(),
               2 * std::ranges::count_if(seen.nodes, has_answered) > std::ssize(seen.nodes),
               std::ranges::all_of(catalog.members(), is_staying)};

  const std::vector<pool_record> pools = catalog.pools();
  for (const pool_record& each : pools) count(shared, each.id, catalog.replicas(each), +1);
  std::erase_if(failing_since_, [&](const auto& each) {
    return !catalog.replicas_on(each.first.second, each.first.first);
  });

  std::vector<replica_change> changes;
  for (const pool_record& each : pools) {
    std::optional<replica_change> change = pool_review(*this, shared, each).decide();
    if (!change) continue;
    count(shared, each.id, change->before, -1);
    count(shared, each.id, change->after, +1);
    changes.push_back(std::move(*change));
  }
  return changes;
}

}  // namespace tablecast
