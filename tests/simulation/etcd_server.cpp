#include "simulation/etcd_server.hpp"

#include "etcd_keys.hpp"
#include "faults/breach.hpp"
#include "future.hpp"

#include <algorithm>
#include <stop_token>

namespace tablecast::simulation {

using namespace std::chrono_literals;

class etcd_server::client final : public cluster::etcd {
 public:
  explicit client(etcd_server& server) : server_(server) {}

  outcome transact(const transaction& asked) override {
    const auto is_write = [](const operation& each) { return each.is != operation::kind::get; };
    const bool writes =
        std::ranges::any_of(asked.then, is_write) || std::ranges::any_of(asked.otherwise, is_write);
    const auto timeout = asked.is_repeatable ? 1500ms : request_timeout;
    return call<outcome>(
        writes,
        [asked, caller = machine_](etcd_state& state) {
          const auto elected =
              cluster::value_in(state.transact({{}, {get(cluster::keys::supervisor)}}).found[0]);
          outcome done = state.transact(asked);
          testing::demand(elected == caller ||
                              std::ranges::none_of(done.succeeded ? asked.then : asked.otherwise,
                                                   changes_catalog),
                          "{} has changed the catalog, but is not the supervisor", caller);
          return done;
        },
        timeout);
  }

  lease grant_lease(std::chrono::seconds wanted) override {
    return call<lease>(false, [wanted](etcd_state& state) { return state.grant_lease(wanted); });
  }

  std::optional<std::chrono::seconds> keep_alive(lease_id id) override {
    return call<std::optional<std::chrono::seconds>>(
        false, [id](etcd_state& state) { return state.keep_alive(id); });
  }

  void revoke(lease_id id) override {
    call<void>(false, [id](etcd_state& state) { state.revoke(id); });
  }

  std::vector<std::string> alarms() override { return {}; }
  member_count count_members() override { return {3, 3}; }

  void compact(revision before) override {
    call<void>(false, [before](etcd_state& state) { state.compact(before); });
  }

  void close() override { closing_.request_stop(); }

 private:
  /// The real client's.
  static constexpr auto request_timeout = 4000ms;

  static bool changes_catalog(const operation& step) {
    return step.is != operation::kind::get &&
           (step.key == cluster::keys::version || step.key.starts_with(cluster::keys::catalog));
  }

  /// False if the message is lost.
  static bool travel(const network& paths, const network::path& on) {
    sleep_for(paths.latency(on));
    return paths.wait_until_whole(on, steady_now() + (2 * request_timeout)) && !paths.loses(on);
  }

  template <class T>
  T call(bool writes, std::function<T(etcd_state&)> work, duration timeout = request_timeout) {
    if (closing_.stop_requested())
      throw exception(errc::unavailable, "the client of etcd is closed");
    const auto reply = std::make_shared<std::optional<result<T>>>();
    const promise<void> ended;
    server_.threads_.start_thread_in(
        server_.process_, [&server = server_, caller = machine_, work, reply, ended] {
          const std::string& own = server.process_.machine;
          if (!travel(server.paths_, {caller, own})) return;
          server.state_.expire_leases();
          result<T> answer = detail::capture<T>([&] { return work(server.state_); });
          if (travel(server.paths_, {own, caller})) reply->emplace(std::move(answer));
          ended.set({});
        });
    const result<void> waited = ended.get_future()
                                    .expiring_at(steady_now() + timeout)
                                    .cancelled_by(closing_.get_token())
                                    .wait();
    if (waited && *reply) return std::move(**reply).value();
    throw exception(writes ? errc::outcome_unknown : errc::unavailable, "cannot reach etcd");
  }

  etcd_server& server_;
  const std::string machine_ = server_.threads_.running_process().machine;
  std::stop_source closing_;
};

std::shared_ptr<cluster::etcd> etcd_server::connect() { return std::make_shared<client>(*this); }

}  // namespace tablecast::simulation
