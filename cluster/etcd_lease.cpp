#include "etcd_lease.hpp"

#include "etcd_keys.hpp"

#include <fmt/format.h>

#include <utility>

namespace tablecast::cluster {

etcd_lease::etcd_lease(etcd& client, const node_identity& node)
    : etcd_(client),
      node_(node),
      live_key_(keys::live_nodes + node.name),
      incarnation_key_(keys::incarnations + node.name) {}

etcd_lease::state etcd_lease::current() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void etcd_lease::renew(const std::string& address, const incarnation& own) {
  if (const state before = current(); before.id == 0 || !keep_alive(before.id)) grant();
  if (const state lease = current(); lease.id != 0 && lease.claimed_at == 0)
    claim_while_renewing(lease, address, own);
}

bool etcd_lease::keep_alive(etcd::lease_id id) {
  const time_point began = steady_now();
  const std::optional<std::chrono::seconds> ttl = etcd_.keep_alive(id);
  const std::lock_guard lock(mutex_);
  if (state_.id != id) return false;
  state_ = ttl ? state{id, *ttl, began + *ttl, state_.claimed_at} : state{0, state_.ttl};
  return ttl.has_value();
}

void etcd_lease::grant() {
  const time_point began = steady_now();
  const etcd::lease granted = etcd_.grant_lease(etcd::lease_time);
  const std::lock_guard lock(mutex_);
  if (!is_released_) state_ = {granted.id, granted.ttl, began + granted.ttl};
}

// At a slow etcd, the claim takes longer than the lease lasts.
void etcd_lease::claim_while_renewing(const state& lease, const std::string& address,
                                      const incarnation& own) {
  condition ended;
  bool has_ended = false;
  result<etcd::revision> claimed = etcd::revision{0};
  thread claimer([&] {
    auto outcome = detail::capture<etcd::revision>([&] { return claim(lease.id, address, own); });
    const std::lock_guard lock(mutex_);
    if (outcome && state_.id == lease.id) state_.claimed_at = *outcome;
    claimed = std::move(outcome);
    has_ended = true;
    ended.notify_all();
  });

  result<bool> renewed = true;
  const auto interval = std::chrono::milliseconds(lease.ttl) / 5;
  for (time_point next = lease.lasts_until - lease.ttl + interval;;) {
    std::unique_lock lock(mutex_);
    if (ended.wait_until(lock, next, [&] { return has_ended; })) break;
    lock.unlock();
    next = steady_now() + interval;
    renewed = detail::capture<bool>([&] { return keep_alive(lease.id); });
  }
  claimer.join();
  claimed.value();
  renewed.value();
}

etcd::revision etcd_lease::claim(etcd::lease_id id, const std::string& address,
                                 const incarnation& own) {
  const etcd::transaction change{
      {{live_key_}},
      {etcd::put(live_key_, address, id), etcd::erase(keys::format_1_ranges + node_.name),
       // An etcd that has lost its data learns the names again.
       etcd::put(keys::member(node_.name), node_.token)}};
  std::optional<etcd::entry> live = put_incarnation(change, own);
  // Whoever had this address has gone, since this node listens there.
  if (live && live->lease != id && live->value == address) {
    etcd_.revoke(live->lease);
    live = put_incarnation(change, own);
  }
  if (!live) throw exception(errc::unavailable, "the node's lease at etcd has expired");
  if (live->lease == id) return live->created;
  throw exception(errc::in_use,
                  fmt::format("node {} is already running, at {}", node_.name, live->value));
}

void etcd_lease::record(const incarnation& own) {
  if (const state lease = current(); lease.claimed_at != 0)
    put_incarnation({{{live_key_, lease.claimed_at}}}, own);
}

// It compares and swaps, so that a request which arrives late cannot put an earlier one back.
std::optional<etcd::entry> etcd_lease::put_incarnation(etcd::transaction change,
                                                       const incarnation& own) {
  std::unique_lock lock(mutex_);
  std::optional<std::string> expected = stored_incarnation_;
  lock.unlock();

  change.when.push_back(is_cluster_of(node_));
  change.then.push_back(etcd::put(incarnation_key_, encode(own)));
  change.then.push_back(etcd::get(live_key_));
  change.otherwise = {etcd::get(keys::identity), etcd::get(incarnation_key_), etcd::get(live_key_)};
  for (;;) {
    if (expected && decode<incarnation>(*expected).supersedes(own))
      throw exception(superseded_error(node_.name));
    etcd::transaction attempt = change;
    attempt.when.push_back(has_value(incarnation_key_, expected));
    const etcd::outcome made = etcd_.transact(attempt);
    if (!made.succeeded) check_cluster(made.found[0], node_);

    const auto stored = made.succeeded ? std::optional(encode(own)) : value_in(made.found[1]);
    lock.lock();
    stored_incarnation_ = stored;
    lock.unlock();
    if (made.succeeded || stored == expected)
      return made.found.back().empty() ? std::nullopt : std::optional(made.found.back().front());
    expected = stored;
  }
}

void etcd_lease::note_claim_lost(const state& before) {
  const std::lock_guard lock(mutex_);
  if (state_.id == before.id && state_.claimed_at == before.claimed_at) state_.claimed_at = 0;
}

void etcd_lease::release() {
  std::unique_lock lock(mutex_);
  is_released_ = true;
  const etcd::lease_id id = std::exchange(state_, state{0, state_.ttl}).id;
  lock.unlock();
  if (id != 0) etcd_.revoke(id);
}

}  // namespace tablecast::cluster
