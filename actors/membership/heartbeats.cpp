#include "membership/heartbeats.hpp"

#include "membership/clock_check.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

namespace tablecast {

future<void> heartbeats::start(std::string address) {
  address_ = std::move(address);
  std::map<std::string, incarnation> stored;
  co_await lease_.use_notes([&](node_notes& notes) {
    notes.load_map(context_.nodes.cluster());
    stored = notes.load_incarnations();
  });
  incarnations_.merge(stored);
  context_.nodes.cluster().learn_address(context_.nodes.name(), address_);
  // The last run may have accepted a heartbeat of any of them just now.
  lease_.update([&](membership_status& status) {
    for (const auto& [node, each] : incarnations_) status.promised_at[node] = steady_now();
  });
}

heartbeat::reply heartbeats::answer(const heartbeat& received) {
  cluster_map& map = context_.nodes.cluster();
  incarnation& latest = incarnations_[received.sender];
  const auto known = map.descriptor_of(received.sender);
  const bool runs_elsewhere = latest.run != received.own.run && known &&
                              known->address != received.address &&
                              last_heard_.contains(received.sender) &&
                              steady_now() < last_heard_[received.sender] + definitions_lease;

  heartbeat::reply reply;
  reply.is_accepted =
      received.is_vouched_for || (!latest.supersedes(received.own) && !runs_elsewhere);
  if (reply.is_accepted) {
    if (latest.run != received.own.run || received.own.number > latest.number)
      latest = received.own;
    last_heard_[received.sender] = steady_now();
    map.learn_address(received.sender, received.address);
    // Before the catalog is looked at, so that a change which this reply lacks waits for the
    // sender.
    lease_.update([&](membership_status& status) {
      status.promised_at[received.sender] = status.heard_at[received.sender] = steady_now();
    });
  }
  reply.latest = latest;
  reply.catalog = context_.map.catalog()->version();
  reply.clock = report_on(context_.clock);

  context_.describe_node();
  for (const std::string& name : map.nodes()) {
    const auto each = map.descriptor_of(name);
    const auto theirs = received.known.find(name);
    if (theirs == received.known.end() || theirs->second < each->as_of)
      reply.newer.push_back(*each);
  }
  return reply;
}

future<bool> heartbeats::exchange() {
  messenger& nodes = context_.nodes;
  cluster_map& map = nodes.cluster();
  context_.describe_node();
  std::map<std::string, datetime> known;
  for (const std::string& name : map.nodes()) known[name] = map.descriptor_of(name)->as_of;

  const time_point sent_at = steady_now();
  const datetime began = context_.clock.now();
  std::map<std::string, future<heartbeat::reply>> replies;
  for (const std::string& each : nodes.peers())
    replies.emplace(each, nodes.ask<heartbeat>(each, nodes.name(), address_, lease_.own(),
                                               lease_.is_vouched_for(), known));

  std::map<std::string, heartbeat::reply> answers;
  std::vector<clock_report> clocks;
  for (const auto& [node, reply] : replies) {
    result<heartbeat::reply> told = co_await reply.outcome();
    if (!context_.log.note_outcome("reach another node", told)) continue;
    map.learn(told->newer);
    clocks.push_back(told->clock);
    answers.emplace(node, std::move(*told));
  }
  map.learn_address(nodes.name(), address_);
  // After a freeze or a step, the replies are of another time.
  if (abs(context_.clock.now() - began) <= clock_state::tolerance)
    compare_clocks(context_.clock, nodes.name(), clocks);

  bool must_wait = false;
  for (const auto& [node, told] : answers) {
    if (!told.is_accepted && told.latest.supersedes(lease_.own()))
      lease_.refuse(superseded_error(nodes.name()));
    must_wait = must_wait || !told.is_accepted;
    const result<void> caught_up = co_await lease_.catch_up(node, told.catalog).outcome();
    if (told.is_accepted && context_.log.note_outcome("fetch the catalog", caught_up))
      accepted_at_[node] = sent_at;
  }
  co_await renew_lease_if_all_agree();
  co_return must_wait;
}

// Only a member can be the supervisor. If each has said that it has no later definitions, there are
// none. A node that has just started needs at least one to say that it is no old copy.
future<void> heartbeats::renew_lease_if_all_agree() {
  const catalog_ptr catalog = context_.map.catalog();
  std::set<std::string> others = catalog->members();
  if (others.empty()) co_return;

  // A pool that is being added may have become ready without our hearing of it.
  for (const auto& [id, pool] : catalog->pool_records()) {
    if (!pool->is_being_removed()) others.insert(pool->settings.node);
  }
  others.erase(context_.nodes.name());
  if (others.empty() && lease_.status().refusal) co_return;

  time_point agreed_at = steady_now();
  for (const std::string& each : others) {
    if (!accepted_at_.contains(each)) co_return;
    agreed_at = std::min(agreed_at, accepted_at_[each]);
  }
  co_await lease_.confirm();
  lease_.extend(agreed_at + definitions_lease);
}

future<void> heartbeats::save() {
  return lease_.use_notes(
      [&map = context_.nodes.cluster(), others = incarnations_](node_notes& notes) {
        notes.save_map(map);
        notes.save_incarnations(others);
      });
}

}  // namespace tablecast
