#include "membership/membership.hpp"

#include "membership/heartbeats.hpp"

#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

/// The coordinator is asked, and not watched: changes come sooner from the supervisor that makes
/// them, and each answer renews the lease of the definitions.
constexpr auto observe_interval = 200ms;

class membership final : public actor, public membership_messages {
 public:
  membership(const node_context& context, const supervisor_parts& parts, catalog& records,
             bool is_founder)
      : context_(context), parts_(parts), is_founder_(is_founder), notes_(records) {}

  future<void> handle(join_cluster asked) override {
    address_ = asked.address;
    co_await lease_.begin_run();
    if (nodes_.is_in_cluster()) co_await heartbeats_.start(address_);
    co_await take_first_lease();
    if (nodes_.is_in_cluster()) keep(&membership::renew_lease, "renew the lease at etcd");

    // The second look is with the catalog that the first has fetched, or has had a supervisor
    // store.
    for (int look = 0; look < 3 && !lease_.status().coordinator_failure; ++look) {
      const result<duration> observed = co_await observe().outcome();
      if (observed.error() == errc::invalid_argument || !nodes_.is_in_cluster()) observed.value();
      co_await taking_office_.ready_by(nodes_.is_in_cluster() ? steady_now() + 1s
                                                              : time_point::max());
      if (!nodes_.is_in_cluster()) co_return taking_office_.get();
      if (!nodes_.refusal_to_serve() && has_supervisor_) break;
    }
    co_await greet_peers();
    if (lease_.status().is_coordinator_behind) co_await offer_catalog();

    keep(&membership::observe, "ask etcd");
    keep(&membership::exchange_heartbeats, "exchange heartbeats");
    keep(&membership::record_progress, "record the node's incarnation");
    keep(&membership::read_alarms, "read etcd's alarms");
    keep(&membership::save_notes, "store the cluster's map");
    keep(&membership::refresh_statistics, "learn the other nodes' figures");
  }

  future<heartbeat::reply> handle(heartbeat received) override {
    return future<heartbeat::reply>(heartbeats_.answer(received));
  }

  future<void> handle(refound_cluster /*asked*/) override {
    co_await context_.workers.run([&] { parts_.agreed.refound(); });
  }

  void on_stop() override {
    actor::on_stop();
    context_.log.watch("leave the cluster", leave());
  }

 private:
  using duration = std::chrono::milliseconds;

  /// Each yields the time from its start to its next.
  using step = future<duration> (membership::*)();

  /// The steps run apart, since each can be kept waiting by something else.
  void keep(step repeated, std::string_view action) {
    context_.log.watch(action, repeat(repeated, action));
  }

  future<void> repeat(step repeated, std::string_view action) {
    while (!lease_.is_refused()) {
      const time_point began = steady_now();
      const result<duration> interval = co_await (this->*repeated)().outcome();
      context_.log.note_outcome(action, interval);
      co_await pause_for(began + (interval ? *interval : observe_interval) - steady_now(),
                         stopping());
    }
    end_term();
  }

  // The coordinator.

  future<void> take_first_lease() {
    // The lease of an earlier run may have yet to expire.
    for (const time_point began = steady_now();;) {
      const result<duration> taken = co_await renew_lease().outcome();
      const error& failure = taken.error();
      if (failure == errc::locked || failure == errc::invalid_argument) throw exception(failure);
      if (failure != errc::in_use) {
        // It may be able to read all the same, such as when etcd is out of space.
        if (failure == errc::unavailable) note_failure(failure);
        co_return;
      }
      if (steady_now() - began > 2 * parts_.agreed.lease_time())
        throw exception(errc::locked, failure.message());
      co_await pause_for(observe_interval, stopping());
    }
  }

  future<duration> renew_lease() {
    const incarnation own = lease_.own();
    const result<void> renewed =
        co_await context_.workers.run([&] { parts_.agreed.renew_lease(address_, own); }).outcome();
    if (renewed.error() == errc::locked && own.number == lease_.own().number)
      lease_.refuse(renewed.error());
    renewed.value();
    co_return parts_.agreed.lease_time() / 5;
  }

  void note_failure(const error& failure) {
    if (failure.message() != lease_.status().coordinator_failure.message())
      lease_.update([&](membership_status& status) { status.coordinator_failure = failure; });
  }

  bool may_lead() const {
    const catalog_ptr catalog = context_.map.catalog();
    const std::set<std::string> members = catalog->members();
    return (members.empty() || members.contains(nodes_.name())) &&
           (catalog->version().sequence > 0 || is_founder_) && !lease_.is_refused() &&
           !context_.map.current()->catalog_failure && !is_cut_off();
  }

  /// A supervisor that reaches etcd, but that no other node reaches, would keep its own pools from
  /// failing over.
  bool is_cut_off() const {
    const membership_status& status = lease_.status();
    const auto is_silent = [&](const std::string& node) {
      const auto heard = status.heard_at.find(node);
      return node == nodes_.name() || (heard != status.heard_at.end() &&
                                       heard->second + (3 * heartbeats::interval) < steady_now());
    };
    return status.live_nodes.size() > 2 && std::ranges::all_of(status.live_nodes, is_silent) &&
           context_.map.catalog()->has_shared_logs();
  }

  future<duration> observe() {
    const bool is_candidate = may_lead();
    const election known = nodes_.cluster().supervisor();
    const std::uint64_t own_sequence = context_.map.catalog()->version().sequence;
    const auto seen =
        co_await context_.workers.run([&] { return parts_.agreed.observe(is_candidate, known); })
            .outcome();
    note_failure(seen.error());
    if (!nodes_.is_supervisor() || has_failed_to_take_office()) end_term();
    seen.value();

    learn(*seen);
    const bool is_behind =
        nodes_.is_in_cluster() && seen->catalog.value_or(catalog_version()).sequence < own_sequence;
    if (is_behind != lease_.status().is_coordinator_behind)
      lease_.update([&](membership_status& status) { status.is_coordinator_behind = is_behind; });
    if (steady_now() < seen->valid_until) {
      lease_.note_vouched_for(seen->valid_until);
      co_await lease_.confirm();
    }
    if (seen->catalog) {
      co_await lease_.catch_up(seen->supervisor.term != 0 ? seen->supervisor.node : nodes_.name(),
                               *seen->catalog);
      lease_.extend(seen->valid_until);
    }

    const bool has_won = seen->has_won && seen->supervisor == nodes_.cluster().supervisor() &&
                         !lease_.status().refusal;
    if (!has_won || seen->supervisor.term != lease_.status().supervisor_term) end_term();
    // A supervisor starts from the progress of the indexes that its predecessor stored.
    const bool is_up_to_date =
        !seen->catalog || context_.map.catalog()->version().sequence >= seen->catalog->sequence;
    if (has_won && is_up_to_date && !supervisor_ && !is_ending_term_ &&
        !stopping().stop_requested())
      begin_term(seen->supervisor.term);
    co_return observe_interval;
  }

  void learn(const coordinator::view& seen) {
    cluster_map& map = nodes_.cluster();
    context_.log.note_outcome("take part in an election", result<void>(seen.election_failure));
    has_supervisor_ = seen.supervisor.term != 0;
    map.learn(seen.supervisor);
    if (const election current = map.supervisor();
        nodes_.is_in_cluster() && std::exchange(logged_term_, current.term) != current.term) {
      context_.log.write({log_level::info,
                          "election",
                          current.node + " is the supervisor",
                          {{"term", std::to_string(current.term)}}});
    }

    std::set<std::string> live;
    for (const auto& [node, address] : seen.live_nodes) {
      if (node != nodes_.name()) map.learn_address(node, address);
      live.insert(node);
    }
    if (live != lease_.status().live_nodes)
      lease_.update([&](membership_status& status) { status.live_nodes = live; });
  }

  future<duration> read_alarms() {
    const std::vector<std::string> raised =
        co_await context_.workers.run([&] { return parts_.agreed.alarms(); });
    lease_.update([&](membership_status& status) { status.coordinator_alarms = raised; });
    co_return duration(2s);
  }

  /// A copy of the directory that lacks a write of a few seconds ago is then known to be old.
  future<duration> record_progress() {
    std::uint64_t writes = 0;
    for (const pool_ptr& each : context_.map.pools()) writes += each->data().version();
    if (lease_.status().refusal) co_return observe_interval;
    if (std::exchange(writes_recorded_, writes) != writes) co_await lease_.advance();
    if (const incarnation own = lease_.own(); own.number != number_recorded_) {
      co_await context_.workers.run([&] { parts_.agreed.record(own); });
      number_recorded_ = own.number;
    }
    co_return duration(1s);
  }

  // The supervisor.

  void begin_term(std::uint64_t term) {
    lease_.update([&](membership_status& status) { status.supervisor_term = term; });
    // A restored etcd would give the term again, unless some node remembers it.
    if (nodes_.is_in_cluster()) context_.log.watch("store the cluster's map", heartbeats_.save());
    supervisor_ = spawn_supervisor(context_, parts_, term);
    taking_office_ = nodes_.ask_here<take_office>();
  }

  /// The next look at the coordinator then starts another supervisor.
  bool has_failed_to_take_office() {
    return taking_office_.is_ready() &&
           !context_.log.note_outcome("take office",
                                      std::exchange(taking_office_, ready_future()).wait());
  }

  /// It does not wait, since the old supervisor may be waiting for a disk.
  void end_term() {
    if (supervisor_)
      context_.log.watch("stop the supervisor", stop_supervisor(/*keeps_term=*/false));
  }

  future<void> stop_supervisor(bool keeps_term) {
    const auto forget_term = [&] {
      lease_.update([](membership_status& status) { status.supervisor_term = 0; });
    };
    is_ending_term_ = true;
    if (!keeps_term) forget_term();
    const std::shared_ptr<mailbox> stopped = std::exchange(supervisor_, nullptr);
    co_await stopped->stop();
    forget_term();
    is_ending_term_ = false;
    term_ended_.notify_all();
  }

  // The other nodes.

  future<void> greet_peers() {
    for (const time_point give_up = steady_now() + 2 * definitions_lease; steady_now() < give_up;) {
      const bool must_wait = co_await heartbeats_.exchange();
      if (lease_.is_refused()) throw exception(lease_.status().refusal);
      if (!must_wait) co_return;
      co_await pause_for(observe_interval, stopping());
    }
  }

  /// Has the others fetch this node's catalog now. Otherwise the supervisor could change the older
  /// catalog of a restored etcd before its next heartbeat.
  future<void> offer_catalog() {
    const std::uint64_t sequence = context_.map.catalog()->version().sequence;
    const time_point give_up = steady_now() + definitions_lease;
    for (const auto& [node, reply] : nodes_.ask_all<adopt_catalog>(nodes_.name(), sequence)) {
      const result<datetime> adopted = co_await reply.expiring_at(give_up).outcome();
      context_.log.note_outcome("give another node the catalog", adopted);
    }
  }

  future<duration> exchange_heartbeats() {
    co_await heartbeats_.exchange();
    co_return heartbeats::interval;
  }

  future<duration> save_notes() {
    co_await heartbeats_.save();
    co_return observe_interval;
  }

  /// So that the status has something to say of a node that goes down.
  future<duration> refresh_statistics() {
    if (nodes_.peers().empty() || lease_.status().refusal) co_return duration(1s);
    co_await parts_.surveys.layout(region::everything());
    co_await parts_.surveys.statistics();
    co_return duration(1min);
  }

  future<void> leave() {
    if (supervisor_) co_await stop_supervisor(/*keeps_term=*/true);
    while (is_ending_term_) co_await term_ended_.next_change();

    result<void> left;
    if (nodes_.is_in_cluster() && !lease_.status().refusal)
      left = co_await lease_.advance().outcome();
    if (nodes_.is_in_cluster() && !lease_.status().refusal && left)
      left = co_await heartbeats_.save().outcome();
    const incarnation own = lease_.own();
    const future<void> released = context_.workers.run([&] {
      parts_.agreed.record(own);
      parts_.agreed.release_lease();
    });
    co_await released.ready_by(steady_now() + 1s);
    parts_.agreed.close();
    co_await released;
    left.value();
  }

  const node_context context_;
  messenger& nodes_ = context_.nodes;
  const supervisor_parts parts_;
  const bool is_founder_;
  std::string address_;

  node_notes notes_;
  node_lease lease_{context_, notes_, stopping()};
  heartbeats heartbeats_{context_, lease_};
  std::uint64_t writes_recorded_ = 0;
  std::uint64_t number_recorded_ = 0;

  bool has_supervisor_ = false;
  std::uint64_t logged_term_ = 0;
  std::shared_ptr<mailbox> supervisor_;
  future<void> taking_office_ = ready_future();
  bool is_ending_term_ = false;
  notifier term_ended_;
};

}  // namespace

std::shared_ptr<mailbox> spawn_membership(const node_context& context,
                                          const supervisor_parts& parts, catalog& records,
                                          bool is_founder) {
  auto state = std::make_unique<membership>(context, parts, records, is_founder);
  membership_messages& target = *state;
  std::shared_ptr<mailbox> box = context.actors.spawn(std::move(state));
  context.nodes.attach<membership_messages>({box, target});
  return box;
}

}  // namespace tablecast
