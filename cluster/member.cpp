// What stands behind the store that `open_node` returns.

#include "member.hpp"

#include "engine.hpp"
#include "enrolment.hpp"
#include "etcd_client.hpp"
#include "etcd_coordinator.hpp"
#include "failures.hpp"
#include "local_link.hpp"
#include "local_user.hpp"
#include "remote_store.hpp"
#include "rocks/rocksdb_fork.hpp"
#include "server.hpp"
#include "socket_link.hpp"
#include "validation.hpp"

#include <algorithm>

namespace tablecast {
namespace cluster {
namespace {

using namespace std::chrono_literals;

std::string advertised_address(const node_options& place, std::uint16_t port) {
  endpoint reached = endpoint::parse(place.address);
  if (!place.advertised_host.empty()) reached.host = place.advertised_host;
  reached.port = port;
  return to_string(reached);
}

/// A client of the cluster like any other, with one of its nodes inside.
class member final : public detail::remote_store {
 public:
  member(const std::filesystem::path& directory, const node_options& place, const options& settings,
         const environment& world, const etcd_connector& connect)
      : remote_store(settings.timeout, settings.busy_wait, world),
        name_(place.name),
        allowed_users_(place.allowed_users),
        tls_(tls_context::load(tls_role::node, place.tls, place.access_file)),
        engine_(directory, settings, world, take_place(directory, place, settings, world, connect)),
        node_(*engine_.inspect<const node*>([](const node& open) { return &open; }).value()) {}

  ~member() override { member::close(); }

  /// Returns its address.
  std::string start(const node_options& place) {
    // What this owns must not own it.
    const std::shared_ptr<backend> unowned(this, [](backend* /*kept*/) {});
    own_link_ = std::make_shared<detail::local_link>(unowned);
    start_routing(
        [this](const node_descriptor& to) { return to.name == name_ ? own_link_ : dial(to); },
        name_);

    listener_ = detail::listen_for_peers(unowned,
                                         {.address = place.address,
                                          .allowed_users = place.allowed_users,
                                          .app_identifiers = place.app_identifiers},
                                         tls_);
    std::string address = advertised_address(place, listener_->port());
    node_.join(address);
    return address;
  }

  /// The pools that it should have and lacks. One that it once had may have been removed.
  std::vector<pool_options> missing_pools(std::vector<pool_options> wanted) const {
    const std::vector<pool_record> known = node_.context().map.catalog()->pools();
    const auto has_own = [&](std::optional<std::string_view> name) {
      return std::ranges::any_of(known, [&](const pool_record& each) {
        return each.settings.node == name_ && (!name || is_same_name(*name, each.settings.name));
      });
    };
    if (wanted.empty() && !has_own(std::nullopt) && !node_.records().note(had_pools_note))
      wanted.push_back({first_pool_name(known)});
    for (pool_options& each : wanted) each.node = name_;
    std::erase_if(wanted, [&](const pool_options& each) { return has_own(each.name); });
    return wanted;
  }

  void note_pools_added() const { node_.records().put_note(had_pools_note, ""); }

  /// So that a restart does not undo a later `admin::set_copies`.
  bool has_asked_for(std::uint32_t copies) const {
    return node_.records().note(copies_note) == encode(copies);
  }

  void note_asked_for(std::uint32_t copies) const {
    node_.records().put_note(copies_note, encode(copies));
  }

  result<void> reload() const { return listener_->reload(); }

  void close() override {
    std::call_once(closed_, [&] {
      node_.prepare_to_leave();
      stop_sending();
      node_.begin_closing();
      if (listener_) listener_->close();
      own_link_.reset();
      engine_.close();
    });
    run_remaining_callbacks();
  }

  detail::engine* hosted() override { return &engine_; }

 private:
  static constexpr std::string_view had_pools_note = "furnished";
  static constexpr std::string_view copies_note = "copies";

  /// A restore can have put the pool of this node's name on another. One that a removed node has
  /// left with another is given back.
  std::string first_pool_name(const std::vector<pool_record>& known) const {
    std::string name = name_;
    const auto has_it = [&](const pool_record& each) {
      return is_same_name(each.settings.name, name) &&
             each.settings.directory != replica_directory(each.id);
    };
    for (int number = 2; std::ranges::any_of(known, has_it); ++number)
      name = fmt::format("{}-{}", name_, number);
    return name;
  }

  cluster_place take_place(const std::filesystem::path& directory, const node_options& place,
                           const options& settings, const environment& world,
                           const etcd_connector& connect) {
    directory_guard allowed(place.allowed_directories);
    const std::shared_ptr<etcd> agreed = connect(place);
    // It has clients of its own, which last until the pools have closed.
    std::shared_ptr<log_store> logs = make_etcd_log_store(place, connect);
    const node_identity identity = enrol(directory, place, settings, *agreed, world);
    return {identity,
            make_etcd_coordinator(agreed, identity),
            map(),
            [this](const node_descriptor& to) { return dial(to); },
            std::move(allowed),
            std::move(logs),
            place.log_etcd};
  }

  std::shared_ptr<detail::link> dial(const node_descriptor& to) const {
    return std::make_shared<detail::socket_link>(
        to.address, make_transport()(tls_role::client, tls_, detail::node_patience),
        detail::node_patience, detail::socket_link::to_node,
        [this](const peer_identity& server) { return refusal_of(server); });
  }

  /// Any local user can listen on the port of a node that is down, or give etcd another address.
  error refusal_of(const peer_identity& server) const {
    const error refusal = tls_ ? error() : check_user(server.user, allowed_users_);
    return refusal ? error(errc::unavailable, "it is not taken for a node: " + refusal.message())
                   : error();
  }

  const std::string name_;
  const std::vector<std::uint32_t> allowed_users_;
  const std::shared_ptr<tls_context> tls_;
  detail::engine engine_;
  const node& node_;
  std::shared_ptr<detail::link> own_link_;
  std::optional<listener> listener_;
  std::once_flag closed_;
};

void check(const node_options& place) {
  result<void>(check_name("node", place.name)).value();
  if (place.copies) result<void>(check_copies(*place.copies)).value();
  // The catalog has them, and every node and backup has the catalog.
  if (std::ranges::any_of(place.log_etcd, [](auto& url) { return url.find('@') != url.npos; })) {
    throw exception(errc::invalid_argument,
                    "a URL for the logs may hold no password; use a file of credentials");
  }
  const endpoint reached = endpoint::parse(advertised_address(place, 1));
  if (reached.host == "0.0.0.0" || reached.host == "::") {
    throw exception(errc::invalid_argument,
                    "a node that listens on every address needs a host to advertise");
  }
}

/// Repeats the step until it says that nothing is left. The supervisor may have yet to be elected,
/// or to hear of this node.
void until_done(std::string_view wanted, const std::function<bool()>& is_done,
                const std::function<result<void>()>& step) {
  const std::array passing = {errc::ok, errc::not_found, errc::unavailable, errc::outcome_unknown};
  for (const time_point give_up = steady_now() + 30s; !is_done(); sleep_for(50ms)) {
    const result<void> outcome = step();
    if (is_done()) return;
    if (std::ranges::count(passing, outcome.error().code()) == 0) outcome.value();
    if (steady_now() > give_up) {
      throw exception(errc::unavailable,
                      fmt::format("the node got no {}: {}", wanted, outcome.error().message()));
    }
  }
}

void ask_for_copies(const member& joined, const admin& layout, std::uint32_t copies) {
  until_done(
      "copies", [&] { return joined.has_asked_for(copies); },
      [&] {
        result<void> set = layout.set_copies(copies);
        if (set) joined.note_asked_for(copies);
        return set;
      });
}

void add_missing_pools(const member& joined, const admin& layout,
                       const std::vector<pool_options>& wanted) {
  std::vector<pool_options> missing;
  until_done(
      "pool", [&] { return (missing = joined.missing_pools(wanted)).empty(); },
      [&] { return layout.add_pool(missing.front()); });
  joined.note_pools_added();
}

}  // namespace

cluster_node join(const std::filesystem::path& directory, const node_options& place,
                  const options& settings, const environment& world, etcd_connector connect) {
  settings.validate().value();
  check(place);
  check_rocksdb_is_usable();
  if (!connect) connect = connect_to_etcd;
  const auto joined = make_fork_safe<member>(directory, place, settings, world, connect);
  cluster_node whole(store(joined), joined->start(place));
  if (place.copies) ask_for_copies(*joined, whole.admin(), *place.copies);
  add_missing_pools(*joined, whole.admin(), settings.pools);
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
  return capture_all<cluster_node>([&] { return cluster::join(directory, place, settings, {}); });
}

}  // namespace tablecast
