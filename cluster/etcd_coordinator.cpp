#include "etcd_coordinator.hpp"

#include "etcd_catalog.hpp"
#include "etcd_keys.hpp"
#include "etcd_lease.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace tablecast::cluster {
namespace {

/// What one read has found in etcd.
struct observation {
  coordinator::view seen;
  std::optional<std::string> stored_term;
  std::uint64_t last_term = 0;    ///< No election that etcd knows of is later.
  etcd::revision elected_at = 0;  ///< When the supervisor's key was created.
  etcd::lease_id own_lease = 0;   ///< 0 unless the node's live key is under its present lease.
};

class etcd_coordinator final : public coordinator {
 public:
  etcd_coordinator(std::shared_ptr<etcd> client, node_identity node)
      : etcd_(std::move(client)), node_(std::move(node)) {}

  void renew_lease(const std::string& address, const incarnation& own) override {
    lease_.renew(address, own);
  }
  std::chrono::milliseconds lease_time() const override { return lease_.current().ttl; }
  void record(const incarnation& own) override { lease_.record(own); }
  void release_lease() override { lease_.release(); }

  void forget(const std::string& node) override {
    // The node may have counted on while it could not reach etcd, but not this far.
    constexpr std::uint64_t leap = std::uint64_t{1} << 32;
    const std::string key = keys::incarnations + node;
    const auto stored = value_in(etcd_->transact({{}, {etcd::get(key)}}).found[0]);
    const incarnation last{(stored ? decode<incarnation>(*stored).number : 0) + leap};
    const etcd::outcome made =
        etcd_->transact({{is_cluster_of(node_), {keys::live_nodes + node}, has_value(key, stored)},
                         {etcd::put(key, encode(last)), etcd::erase(keys::member(node))},
                         {etcd::get(keys::identity)}});
    if (made.succeeded) return;
    check_cluster(made.found[0], node_);
    throw exception(errc::in_use, fmt::format("node {} is up", node));
  }

  void refound() override {
    const etcd::outcome made = etcd_->transact({{{keys::identity}},
                                                {etcd::put(keys::identity, encode(node_.cluster))},
                                                {etcd::get(keys::identity)}});
    if (!made.succeeded) check_cluster(made.found[0], node_);
  }

  view observe(bool may_lead, const election& known) override {
    observation found = read_after({});
    if (const auto step = election_step(found, may_lead, known)) {
      auto after = detail::capture<observation>([&] { return read_after(*step); });
      if (after) return std::move(after->seen);
      found.seen.election_failure = after.error();
      found.seen.has_won = false;
    }
    return std::move(found.seen);
  }

  std::vector<std::string> alarms() override { return etcd_->alarms(); }

  std::vector<std::vector<effects::change>> split(
      std::vector<effects::change> changes) const override {
    return etcd_catalog::split(std::move(changes));
  }
  std::optional<std::set<std::string>> commit(std::uint64_t term, const catalog_version& before,
                                              const catalog_update& update) override {
    return catalog_.commit(term, before, update);
  }
  std::optional<catalog_version> stored_version() override { return catalog_.stored_version(); }
  catalog_update load() override { return catalog_.load(); }
  void replace(std::uint64_t term, const catalog_update& whole) override {
    catalog_.replace(term, whole);
  }

  void close() override { etcd_->close(); }

 private:
  /// The transaction that begins or ends a term, if one is called for.
  std::optional<etcd::transaction> election_step(const observation& found, bool may_lead,
                                                 const election& known) const {
    const std::vector<etcd::condition> unchanged{is_cluster_of(node_),
                                                 {keys::supervisor, found.elected_at},
                                                 has_value(keys::term, found.stored_term)};
    const std::uint64_t last_term = std::max(found.last_term, known.term);
    if (found.elected_at == 0) {
      if (!may_lead || found.own_lease == 0) return std::nullopt;
      // etcd refuses the put if the lease has expired since.
      return etcd::transaction{unchanged,
                               {etcd::put(keys::supervisor, node_.name, found.own_lease),
                                etcd::put(keys::term, encode(last_term + 1))}};
    }

    // An etcd that was restored from a snapshot can have a supervisor that other nodes no longer
    // obey. That one may never hear of the later term, so whoever knows of it ends the earlier one.
    const election& elected = found.seen.supervisor;
    const bool is_outdated = known.term >= elected.term && known != elected;
    if (!is_outdated && (may_lead || !found.seen.has_won)) return std::nullopt;
    return etcd::transaction{
        unchanged, {etcd::erase(keys::supervisor), etcd::put(keys::term, encode(last_term))}};
  }

  /// Reads in the same transaction as the change, whether or not that succeeds.
  observation read_after(etcd::transaction change) {
    change.otherwise = {etcd::get(keys::identity), etcd::get(keys::version), etcd::get(keys::term),
                        etcd::get(keys::supervisor), etcd::get_under(keys::live_nodes)};
    change.then.insert(change.then.end(), change.otherwise.begin(), change.otherwise.end());
    const etcd_lease::state lease_before = lease_.current();
    const time_point began = steady_now();
    const etcd::outcome read = etcd_->transact(change);
    const etcd_lease::state lease = lease_.current();
    const auto reads = std::span(read.found).last(change.otherwise.size());
    check_cluster(reads[0], node_);

    observation found;
    view& seen = found.seen;
    if (const auto version = value_in(reads[1])) seen.catalog = decode<catalog_version>(*version);

    // In format 1, a term was the revision at which the supervisor's key was created.
    found.stored_term = value_in(reads[2]);
    if (found.stored_term) {
      found.last_term = decode<std::uint64_t>(*found.stored_term);
    } else if (seen.catalog) {
      found.last_term = static_cast<std::uint64_t>(read.at);
    }
    for (const etcd::entry& each : reads[3]) {
      found.elected_at = each.created;
      seen.supervisor = {
          found.stored_term ? found.last_term : static_cast<std::uint64_t>(each.created),
          each.value};
      seen.has_won = lease.id != 0 && each.lease == lease.id;
    }

    for (const etcd::entry& each : reads[4]) {
      seen.live_nodes[each.key.substr(keys::live_nodes.size())] = each.value;
      if (each.key == lease_.live_key() && each.lease == lease.id) found.own_lease = lease.id;
    }
    if (found.own_lease == 0) {
      lease_.note_claim_lost(lease_before);
    } else {
      seen.valid_until = std::min<time_point>(began + definitions_lease, lease.lasts_until);
    }
    return found;
  }

  const std::shared_ptr<etcd> etcd_;
  const node_identity node_;
  etcd_lease lease_{*etcd_, node_};
  etcd_catalog catalog_{*etcd_, node_};
};

}  // namespace

std::shared_ptr<coordinator> make_etcd_coordinator(std::shared_ptr<etcd> client,
                                                   const node_identity& node) {
  return std::make_shared<etcd_coordinator>(std::move(client), node);
}

}  // namespace tablecast::cluster
