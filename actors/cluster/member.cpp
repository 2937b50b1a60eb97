// What stands behind the store that `open_node` returns.

#include "cluster/member.hpp"

#include "cluster/cluster_peers.hpp"
#include "cluster/enrolment.hpp"
#include "cluster/etcd_client.hpp"
#include "cluster/local_link.hpp"
#include "network/remote_store.hpp"
#include "network/socket_link.hpp"
#include "support/failures.hpp"
#include "validation.hpp"

#include <algorithm>
#include <thread>

namespace tablecast {
namespace cluster {
namespace {

using namespace std::chrono_literals;

/// The silence after which a node counts as out of reach.
constexpr auto peer_patience = 2s;

options for_a_node(options settings) {
  // The supervisor follows the indexes, and writers on other nodes cannot wait for it.
  settings.upkeep.backlog_max = std::numeric_limits<std::uint64_t>::max();
  return settings;
}

std::string advertised_address(const node_options& place, std::uint16_t port) {
  endpoint reached = endpoint::parse(place.address);
  if (!place.advertised_host.empty()) reached.host = place.advertised_host;
  reached.port = port;
  return to_string(reached);
}

/// A client of the cluster like any other, with one of its nodes inside.
class member final : public detail::remote_store, detail::node_desk {
 public:
  member(const std::filesystem::path& directory, const node_options& place, const options& settings,
         const surroundings& world)
      : remote_store(settings.timeout, settings.busy_wait),
        tls_(tls_context::load(tls_role::node, place.tls, place.access_file)),
        directories_(place.allowed_directories),
        etcd_(connect_to_etcd(place)),
        self_(enrol(directory, place, settings, *etcd_), map()),
        engine_(directory, for_a_node(settings), world, {place.name, &peers_}),
        store_(*engine_.inspect<node*>([](node& open) { return &open; }).value()) {}

  ~member() override { member::close(); }

  /// Returns its address.
  std::string start(const node_options& place) {
    const auto dial = [tls = tls_](const node_card& card) -> std::shared_ptr<detail::link> {
      return std::make_shared<detail::socket_link>(card.address, tls, peer_patience,
                                                   detail::socket_link::to_node);
    };
    peers_.attach(store_, dial, directories_);

    // What this owns must not own it.
    const std::shared_ptr<backend> unowned(this, [](backend* /*kept*/) {});
    own_link_ = std::make_shared<local_link>(unowned);
    start_routing(
        [this, dial](const node_card& card) -> std::shared_ptr<detail::link> {
          return card.name == self_.name() ? own_link_ : dial(card);
        },
        place.name);
    listener_ = detail::listen_for_peers(unowned,
                                         {.address = place.address,
                                          .allowed_users = place.allowed_users,
                                          .app_identifiers = place.app_identifiers},
                                         tls_);

    std::string address = advertised_address(place, listener_->port());
    peers_.start(address);
    return address;
  }

  /// The pools that it should have and lacks. One that it once had may have been removed.
  std::vector<pool_options> missing_pools(std::vector<pool_options> wanted) const {
    if (wanted.empty() && store_.pools.all().empty() && !store_.catalog.note(furnished_note))
      wanted.push_back({self_.name()});
    for (pool_options& each : wanted) each.node = self_.name();
    std::erase_if(wanted, [&](const pool_options& each) {
      const auto known =
          detail::capture<pool_record>([&] { return store_.pools.record(each.name); });
      return known && store_.pools.is_own(*known);
    });
    return wanted;
  }

  void note_furnished() { store_.catalog.put_note(furnished_note, ""); }

  result<void> reload() const { return listener_->reload(); }

  void close() override {
    std::call_once(closed_, [&] {
      stop_sending();
      store_.begin_closing();
      peers_.stop();
      if (listener_) listener_->close();
      own_link_.reset();
      peers_.release_store();
      engine_.close();
    });
    run_remaining_callbacks();
  }

  detail::engine* hosted() override { return &engine_; }
  node_desk* desk() override { return this; }

 private:
  static constexpr std::string_view furnished_note = "furnished";

  bool is_supervisor() const override { return peers_.is_supervisor(); }
  std::uint64_t term() const override { return self_.map().supervisor().term; }
  cluster_layout layout() override { return peers_.layout(); }
  bool is_current() const override { return peers_.is_current(); }

  void forward(detail::outgoing_call next, detail::destination to) override {
    pass_on(std::move(next), std::move(to));
  }

  std::optional<detail::call_kind> kind_of(std::string_view name) const override {
    return peers_.kind_of(name);
  }

  void answer(std::string_view name, std::string_view request, responder respond) override {
    respond(peers_.answer(name, request));
  }

  const std::shared_ptr<tls_context> tls_;
  const directory_guard directories_;
  const std::unique_ptr<etcd> etcd_;
  standing self_;
  cluster_peers peers_{*etcd_, self_};
  detail::engine engine_;
  node& store_;
  std::shared_ptr<detail::link> own_link_;
  std::optional<listener> listener_;
  std::once_flag closed_;
};

void check(const node_options& place) {
  result<void>(check_name("node", place.name)).value();
  const endpoint reached = endpoint::parse(advertised_address(place, 1));
  if (reached.host == "0.0.0.0" || reached.host == "::") {
    throw exception(errc::invalid_argument,
                    "a node that listens on every address needs a host to advertise");
  }
}

/// The supervisor may have yet to be elected, or to hear of this node.
void furnish(member& joined, const admin& layout, const std::vector<pool_options>& wanted) {
  const auto give_up = deadline::clock::now() + 30s;
  for (auto missing = joined.missing_pools(wanted); !missing.empty();) {
    const result<void> added = layout.add_pool(missing.front());
    missing = joined.missing_pools(wanted);
    const std::array passing = {errc::ok, errc::not_found, errc::unavailable,
                                errc::outcome_unknown};
    if (missing.empty()) break;
    if (std::ranges::count(passing, added.error().code()) == 0) added.value();
    if (deadline::clock::now() > give_up)
      throw exception(errc::unavailable, "the node got no pool: " + added.error().message());
    std::this_thread::sleep_for(50ms);
  }
  joined.note_furnished();
}

}  // namespace

cluster_node join(const std::filesystem::path& directory, const node_options& place,
                  const options& settings, const surroundings& world) {
  settings.validate().value();
  check(place);
  check_rocksdb_is_usable();
  const auto joined = make_fork_safe<member>(directory, place, settings, world);
  cluster_node whole(store(joined), joined->start(place));
  furnish(*joined, whole.admin(), settings.pools);
  return whole;
}

}  // namespace cluster

result<void> cluster_node::reload() const {
  if (backend()->is_inherited()) return inherited_error();
  const auto* joined = dynamic_cast<const cluster::member*>(backend().get());
  return joined != nullptr ? joined->reload() : error(errc::invalid_argument, "it is not a node");
}

result<cluster_node> open_node(const std::filesystem::path& directory, const node_options& place,
                               const options& settings) {
  return capture_system_errors<cluster_node>(
      [&] { return cluster::join(directory, place, settings, {}); });
}

}  // namespace tablecast
