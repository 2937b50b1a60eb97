#include "network/remote_store.hpp"

#include <fmt/core.h>

namespace tablecast::detail {
namespace {

constexpr std::size_t in_flight_bytes_max = 64 << 20;
constexpr std::size_t call_overhead_bytes = 4096;

/// A read that keeps ending its connection must not be sent for ever.
constexpr int tries_max = 2;

}  // namespace

class remote_store::connection final : public channel_owner {
 public:
  connection(remote_store& store, std::uint64_t number) : store_(store), number_(number) {}

  void on_open(const std::shared_ptr<channel>& opened) override {
    ungreeted_ = opened;
    opened->send(basp::client_handshake(store_.node_id_, number_));
  }

  void on_frame(const basp::frame& received) override {
    if (ungreeted_) {
      basp::check_server_handshake(received);
      store_.on_greeted(std::exchange(ungreeted_, nullptr));
    } else if (const auto reply = basp::message_in(received)) {
      store_.on_reply(basp::id_of(received.head), reply->body);
    }
  }

  void on_closed(const error& reason) override { store_.on_closed(reason); }

 private:
  remote_store& store_;
  const std::uint64_t number_;
  std::shared_ptr<channel> ungreeted_;
};

remote_store::remote_store(std::string_view address, const connect_options& settings)
    : backend(settings.timeout),
      server_(endpoint::parse(address)),
      busy_wait_(settings.busy_wait),
      admission_(in_flight_bytes_max, "calls are arriving faster than the server answers them"),
      transport_(tls_role::client, settings.tls, settings.patience) {}

void remote_store::close() {
  std::call_once(closed_, [&] {
    gate_.close();
    admission_.close();
    gate_.wait_until_empty();

    std::unique_lock lock(mutex_);
    call::time_point last_due;
    for (auto next = calls_.begin(); next != calls_.end();) {
      const bool is_write = next->second.traits.kind == call_kind::write;
      if (is_write) last_due = std::max(last_due, next->second.caller->due());
      next = is_write ? std::next(next) : give_up(next, closed_error());
    }
    has_no_calls_.wait_until(lock, last_due, [&] { return calls_.empty(); });
    while (!calls_.empty()) give_up(calls_.begin(), closed_error());
    lock.unlock();
    transport_.stop();
  });
  run_remaining_callbacks();
}

void remote_store::send(outgoing_call next) {
  const std::shared_ptr<call> caller = next.caller;
  const auto sent = capture<void>([&] {
    const gate::pass inside(gate_);
    if (next.request.size() > limits::request_bytes_max) {
      throw exception(errc::invalid_argument,
                      fmt::format("the call has {} bytes; a server takes at most {}",
                                  next.request.size(), limits::request_bytes_max));
    }
    auto room = admission_.admit(account_, next.request.size() + call_overhead_bytes,
                                 std::min(caller->due(), resolve(busy_wait_)));
    const std::lock_guard lock(mutex_);
    const auto place =
        calls_.emplace_hint(calls_.end(), ++last_id_, open_call{std::move(next), std::move(room)});
    line_ ? void(transmit(place)) : dial();
  });
  if (!sent) caller->fail(sent.error());
}

void remote_store::dial() {
  if (std::exchange(is_dialling_, true)) return;
  transport_.connect(server_, std::make_shared<connection>(*this, ++connections_));
}

remote_store::call_map::iterator remote_store::transmit(call_map::iterator place) {
  open_call& next = place->second;
  const bool is_read = next.traits.is_read();
  if (is_read ? next.caller->has_ended() : !next.caller->begin())
    return give_up(place, closed_error());
  line_->send(basp::request(place->first, {next.traits.name, next.request}));
  next.is_sent = true;
  ++next.tries;
  if (!is_read) next.request = std::string();
  return std::next(place);
}

remote_store::call_map::iterator remote_store::give_up(call_map::iterator place,
                                                       const error& reason) {
  const open_call& lost = place->second;
  const bool may_have_happened = lost.is_sent && !lost.traits.is_read();
  lost.caller->fail(may_have_happened
                        ? error(errc::outcome_unknown, "no reply came: " + reason.message())
                        : reason);
  const auto next = calls_.erase(place);
  if (calls_.empty()) has_no_calls_.notify_all();
  return next;
}

void remote_store::on_greeted(std::shared_ptr<channel> line) {
  const std::lock_guard lock(mutex_);
  line_ = std::move(line);
  is_dialling_ = false;
  for (auto next = calls_.begin(); next != calls_.end();) next = transmit(next);
}

void remote_store::on_reply(std::uint64_t id, std::string_view reply) {
  std::unique_lock lock(mutex_);
  const auto answered = calls_.extract(id);
  if (calls_.empty()) has_no_calls_.notify_all();
  lock.unlock();
  if (!answered) return;
  const open_call& ended = answered.mapped();
  const error malformed = capture<void>([&] { ended.finish(*ended.caller, reply); }).error();
  if (!malformed) return;
  ended.caller->fail({ended.traits.is_read() ? malformed.code() : errc::outcome_unknown,
                      "the server's reply cannot be read: " + malformed.message()});
}

void remote_store::on_closed(const error& reason) {
  const error failure(reason.code(), fmt::format("{}: {}", to_string(server_), reason.message()));
  const std::lock_guard lock(mutex_);
  const bool was_connected = std::exchange(line_, nullptr) != nullptr;
  is_dialling_ = false;
  for (auto next = calls_.begin(); next != calls_.end();) {
    const bool tries_again =
        was_connected && next->second.traits.is_read() && next->second.tries < tries_max;
    next = tries_again ? std::next(next) : give_up(next, failure);
  }
  if (!calls_.empty()) dial();
}

}  // namespace tablecast::detail
