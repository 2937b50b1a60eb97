#include "remote_store.hpp"

#include "socket_link.hpp"
#include "wire_calls.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>

namespace tablecast::detail {
namespace {

constexpr std::size_t in_flight_bytes_max = 64 << 20;
constexpr std::size_t waiting_bytes_max = 256 << 20;

std::size_t charge_for(const outgoing_call& next) {
  constexpr std::size_t overhead_bytes = 4096;
  return next.request.size() + overhead_bytes;
}

std::unique_ptr<link> dial(const transport_factory& make_transport, std::string_view address,
                           const connect_options& settings, socket_link::purpose use) {
  auto network = make_transport(tls_role::client, tls_context::load(tls_role::client, settings.tls),
                                settings.patience);
  return std::make_unique<socket_link>(address, std::move(network), settings.patience, use);
}

}  // namespace

std::shared_ptr<remote_store> remote_store::connect(std::string_view address,
                                                    const connect_options& settings,
                                                    const environment& world) {
  auto connected = make_fork_safe<remote_store>(settings.timeout, settings.busy_wait, world);
  connected->find_server(address, settings);
  return connected;
}

remote_store::remote_store(std::chrono::milliseconds timeout, std::chrono::milliseconds busy_wait,
                           const environment& world)
    : backend(timeout, world.make_transport),
      busy_wait_(busy_wait),
      make_workers_(world.make_workers),
      admission_(in_flight_bytes_max, "calls are arriving faster than the server answers them"),
      waiting_(waiting_bytes_max) {}

// All are asked at once, so that one which is frozen costs no time.
void remote_store::find_server(std::string_view addresses, const connect_options& settings) {
  std::vector<std::string> listed;
  boost::split(listed, addresses, boost::is_any_of(","));
  std::vector<std::unique_ptr<link>> candidates;
  for (const std::string& each : listed)
    candidates.push_back(
        dial(make_transport(), boost::trim_copy(each), settings, socket_link::to_server));

  using answer = std::pair<std::size_t, std::string>;
  const promise<answer> first;
  const auto failures = std::make_shared<std::atomic<std::size_t>>(0);
  const time_point due = resolve({});
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto take = [=, count = candidates.size()](result<std::string> reply) {
      const error failure = reply ? error_in_reply(*reply) : reply.error();
      if (!failure) first.set(answer(i, std::move(*reply)));
      if (failure && ++*failures == count) first.set(failure);
    };
    candidates[i]->send(
        outgoing_call::for_bytes(std::string(layout_call), call_kind::short_read, "", due, take));
  }
  const auto [chosen, reply] = first.get_future().expiring_at(due).get();
  server_ = std::move(candidates[chosen]);

  const cluster_layout told = decode_reply<cluster_layout>(reply).value();
  if (told.nodes.empty()) return;
  server_.reset();
  map_.learn(told);
  connect_options brisk = settings;
  brisk.patience = std::min<std::chrono::milliseconds>(settings.patience, node_patience);
  start_routing(
      [this, brisk](const node_descriptor& descriptor) {
        return dial(make_transport(), descriptor.address, brisk, socket_link::to_node);
      },
      told.teller);
}

void remote_store::start_routing(node_links::link_factory make_link, std::string home) {
  router_ = std::make_unique<router>(map_, std::move(make_link), std::move(home), make_workers_());
}

void remote_store::close() {
  stop_sending();
  run_remaining_callbacks();
}

void remote_store::stop_sending() {
  std::call_once(stopped_, [&] {
    waiting_.close();
    workers_->stop();
    gate_.close();
    stopping_.request_stop();
    gate_.wait_until_empty();
    if (server_) server_->close();
    if (router_) router_->close();
  });
}

void remote_store::send(outgoing_call next, destination to, bool may_block) {
  if (next.request.size() > limits::request_bytes_max) {
    return next.caller->fail(
        {errc::invalid_argument, fmt::format("the call has {} bytes; a server takes at most {}",
                                             next.request.size(), limits::request_bytes_max)});
  }
  const bool is_first = !waiting_.has_line();
  if (auto room = is_first ? admission_.try_admit(account_, charge_for(next)) : std::nullopt) {
    next.room.emplace(std::move(*room));
    return pass_on(std::move(next), std::move(to));
  }
  const time_point give_up = std::min(next.caller->due(), resolve(busy_wait_));
  if (is_first && (may_block || busy_wait_.count() == 0))
    return wait_and_send(std::move(next), std::move(to), give_up);

  const auto place =
      capture<std::shared_ptr<void>>([&] { return waiting_.join_line(next.request.size()); });
  if (!place) return next.caller->fail(place.error());
  line_.post([this, place, give_up, to = std::move(to),
              sent = std::make_shared<outgoing_call>(std::move(next))] {
    if (!sent->caller->has_ended()) wait_and_send(std::move(*sent), to, give_up);
  });
}

void remote_store::wait_and_send(outgoing_call next, destination to, time_point give_up) {
  result<admission::ticket> room =
      admission_.admit(account_, charge_for(next), give_up, stopping_.get_token()).wait();
  if (!room) return next.caller->fail(room.error());
  next.room.emplace(std::move(*room));
  pass_on(std::move(next), std::move(to));
}

void remote_store::pass_on(outgoing_call next, destination to) {
  const std::shared_ptr<call> caller = next.caller;
  const auto sent = capture<void>([&] {
    const gate::pass inside(gate_);
    router_ ? router_->send(std::move(next), std::move(to)) : server_->send(std::move(next));
  });
  if (!sent) caller->fail(sent.error());
}

}  // namespace tablecast::detail
