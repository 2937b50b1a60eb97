#include "cluster/membership.hpp"

#include "support/failures.hpp"

#include <fmt/format.h>

#include <thread>

namespace tablecast::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 200ms;

/// Less than the silence after which other nodes give up on this one.
constexpr auto stall = 1500ms;

}  // namespace

void membership::start() {
  // The lease of an earlier run may have yet to expire.
  const auto give_up = clock::now() + (2 * etcd::lease_time);
  error failure = poll();
  for (; failure == errc::locked && clock::now() < give_up; failure = poll())
    std::this_thread::sleep_for(poll_interval);
  if (failure == errc::locked || failure == errc::invalid_argument) throw exception(failure);
  if (!failure) std::ignore = poll();  // Now with a lease, so that it can stand for election.
  ticker_.emplace(poll_interval, [this] { ignoring_failure([&] { std::ignore = poll(); }); });
}

void membership::stop() {
  ticker_.reset();
  if (lease_ != 0) ignoring_failure([&] { etcd_.revoke(std::exchange(lease_, 0)); });
}

membership::view membership::last_seen() const {
  const std::lock_guard lock(mutex_);
  view copy = seen_;
  copy.reaches_etcd = reaches_etcd_;
  return copy;
}

// Without etcd, no definition can have changed, or none that could be found out.
bool membership::is_current(std::uint64_t adopted_definitions) const {
  return !reaches_etcd_ ||
         (clock::now() - heard_at_.load() < stall && adopted_definitions >= missed_definitions_);
}

error membership::poll() {
  const auto began = clock::now();
  const auto read = detail::capture<view>([&] { return read_cluster(); });
  if (!read) {
    // One longer wait may mean that this process was stalled, which says nothing of etcd. But every
    // wait is long if it is the look-up of etcd's name that hangs.
    if (std::exchange(has_failed_, true) || clock::now() - began < 5s) reaches_etcd_ = false;
    return read.error();
  }
  has_failed_ = false;
  {
    const std::lock_guard lock(mutex_);
    seen_ = *read;
  }
  if (began - heard_at_.load() >= stall) missed_definitions_ = read->latest.definitions;
  heard_at_ = began;
  reaches_etcd_ = true;

  return detail::capture<void>([&] {
           if (enlisted_at_ == 0 || !etcd_.keep_alive(lease_)) enlist();
           publish_card();
         })
      .error();
}

membership::view membership::read_cluster() {
  etcd::operation new_cards = etcd::get_under(keys::cards);
  new_cards.changed_after = read_at_;
  const auto read = etcd_.transact({{{keys::identity, encode(self_.seat().cluster)}},
                                    {etcd::get(keys::version), etcd::get(keys::supervisor),
                                     etcd::get_under(keys::live_nodes), new_cards},
                                    {etcd::get(keys::identity)}});
  if (!read.succeeded) {
    if (read.found[0].empty()) throw exception(errc::unavailable, "etcd has lost the cluster");
    throw exception(errc::invalid_argument,
                    fmt::format("etcd has another cluster than that of node {}", self_.name()));
  }

  view seen{.is_seeded = !read.found[0].empty()};
  if (seen.is_seeded) seen.latest = decode<catalog_version>(read.found[0][0].value);
  for (const etcd::entry& each : read.found[2])
    seen.live_nodes.insert(each.key.substr(keys::live_nodes.size()));
  std::vector<node_card> cards;
  for (const etcd::entry& each : read.found[3]) cards.push_back(decode<node_card>(each.value));
  self_.map().learn(cards);
  read_at_ = read.at;

  std::vector<etcd::entry> elected = read.found[1];
  if (elected.empty() && seen.is_seeded && enlisted_at_ != 0) {
    const etcd::transaction campaign{
        {{keys::supervisor}, {keys::live_nodes + self_.name(), enlisted_at_}},
        {etcd::put(keys::supervisor, self_.name(), lease_), etcd::get(keys::supervisor)},
        {etcd::get(keys::supervisor)}};
    ignoring_failure([&] { elected = etcd_.transact(campaign).found.back(); });
  }
  for (const etcd::entry& each : elected) {
    const auto term = static_cast<std::uint64_t>(each.created);
    self_.map().learn(reign{term, each.value});
    if (each.lease == lease_) seen.won_term = term;
  }
  return seen;
}

void membership::enlist() {
  const std::string key = keys::live_nodes + self_.name();
  const std::string address = card_.refresh()->address;
  enlisted_at_ = 0;
  lease_ = etcd_.grant_lease(etcd::lease_time).id;
  const etcd::transaction claim{{{key}}, {etcd::put(key, address, lease_)}, {etcd::get(key)}};
  auto claimed = etcd_.transact(claim);
  // Whoever had this address has gone, since we listen there.
  if (!claimed.succeeded && claimed.found[0].at(0).value == address) {
    etcd_.revoke(claimed.found[0][0].lease);
    claimed = etcd_.transact(claim);
  }
  if (!claimed.succeeded) {
    throw exception(errc::locked, fmt::format("node {} is already running, at {}", self_.name(),
                                              claimed.found[0].at(0).value));
  }
  enlisted_at_ = claimed.at;
}

void membership::publish_card() {
  const auto card = card_.refresh();
  if (card->as_of == published_) return;
  const auto put = etcd_.transact({{{keys::live_nodes + self_.name(), enlisted_at_}},
                                   {etcd::put(keys::cards + self_.name(), encode(*card))}});
  if (put.succeeded) published_ = card->as_of;
}

}  // namespace tablecast::cluster
