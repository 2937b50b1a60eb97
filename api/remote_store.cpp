#include "remote_store.hpp"

#include "socket_link.hpp"
#include "wire_calls.hpp"

#include <fmt/format.h>

namespace tablecast::detail {
namespace {

constexpr std::size_t in_flight_bytes_max = 64 << 20;
constexpr std::size_t call_overhead_bytes = 4096;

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
  connected->server_ = dial(world.make_transport, address, settings, socket_link::to_server);
  connected->find_cluster(settings);
  return connected;
}

remote_store::remote_store(std::chrono::milliseconds timeout, std::chrono::milliseconds busy_wait,
                           const environment& world)
    : backend(timeout, world.make_transport),
      busy_wait_(busy_wait),
      make_workers_(world.make_workers),
      admission_(in_flight_bytes_max, "calls are arriving faster than the server answers them") {}

void remote_store::find_cluster(const connect_options& settings) {
  const auto caller = start_call<cluster_layout>(resolve({}));
  server_->send({std::string(layout_call), call_kind::short_read, "", caller,
                 [](call& ended, std::string_view reply) {
                   using answer = call_returning<cluster_layout>;
                   static_cast<answer&>(ended).finish(decode_reply<cluster_layout>(reply));
                 }});
  const cluster_layout told = pending<cluster_layout>(caller).wait().value();
  if (told.nodes.empty()) return;
  server_.reset();
  map_.learn(told);
  start_routing(
      [this, settings](const node_descriptor& descriptor) {
        return dial(make_transport(), descriptor.address, settings, socket_link::to_node);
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
    gate_.close();
    closing_.request_stop();
    gate_.wait_until_empty();
    if (server_) server_->close();
    if (router_) router_->close();
  });
}

void remote_store::send(outgoing_call next, destination to) {
  const auto admitted = capture<void>([&] {
    if (next.request.size() > limits::request_bytes_max) {
      throw exception(errc::invalid_argument,
                      fmt::format("the call has {} bytes; a server takes at most {}",
                                  next.request.size(), limits::request_bytes_max));
    }
    const std::size_t bytes = next.request.size() + call_overhead_bytes;
    if (auto room = admission_.try_admit(account_, bytes))
      return void(next.room.emplace(std::move(*room)));
    const time_point give_up = std::min(next.caller->due(), resolve(busy_wait_));
    next.room.emplace(admission_.admit(account_, bytes, give_up, closing_.get_token()).get());
  });
  admitted ? pass_on(std::move(next), std::move(to)) : next.caller->fail(admitted.error());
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
