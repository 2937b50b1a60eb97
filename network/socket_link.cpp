#include "socket_link.hpp"

#include <fmt/format.h>

namespace tablecast::detail {
namespace {

/// A read that keeps ending its connection must not be sent for ever.
constexpr int tries_max = 2;

}  // namespace

class socket_link::connection final : public channel_owner {
 public:
  connection(socket_link& owner, std::uint64_t number) : owner_(owner), number_(number) {}

  void on_open(const std::shared_ptr<channel>& opened) override {
    ungreeted_ = opened;
    opened->send(basp::client_handshake(owner_.node_id_, number_));
  }

  void on_frame(const basp::frame& received) override {
    if (ungreeted_) {
      basp::check_server_handshake(received);
      if (owner_.check_) result<void>(owner_.check_(ungreeted_->peer())).value();
      owner_.on_greeted(std::exchange(ungreeted_, nullptr));
    } else if (const auto reply = basp::message_in(received)) {
      owner_.on_reply(basp::id_of(received.head), reply->body);
    }
  }

  void on_closed(const error& reason) override { owner_.on_closed(reason); }

 private:
  socket_link& owner_;
  const std::uint64_t number_;
  std::shared_ptr<channel> ungreeted_;
};

socket_link::socket_link(std::string_view address, std::unique_ptr<transport> network,
                         std::chrono::milliseconds patience, purpose use, server_check check)
    : server_(endpoint::parse(address)),
      patience_(patience),
      purpose_(use),
      check_(std::move(check)),
      transport_(std::move(network)) {}

void socket_link::close() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  call::time_point last_due;
  for (auto next = calls_.begin(); next != calls_.end();) {
    const bool is_write = next->second.kind == call_kind::write;
    if (is_write) last_due = std::max(last_due, next->second.caller->due());
    next = is_write ? std::next(next) : give_up(next, closed_error());
  }
  has_no_calls_.wait_until(lock, last_due, [&] { return calls_.empty(); });
  while (!calls_.empty()) give_up(calls_.begin(), closed_error());
  lock.unlock();
  transport_->stop();
}

void socket_link::send(outgoing_call next) {
  const std::lock_guard lock(mutex_);
  if (is_closing_ || silence_) return next.caller->fail(is_closing_ ? closed_error() : silence_);
  const auto place = calls_.emplace_hint(calls_.end(), ++last_id_, open_call{std::move(next)});
  line_ ? void(transmit(place)) : dial();
}

void socket_link::dial() {
  if (std::exchange(is_dialling_, true)) return;
  dialled_at_ = steady_now();
  transport_->connect(server_, std::make_shared<connection>(*this, ++connections_));
}

socket_link::call_map::iterator socket_link::transmit(call_map::iterator place) {
  open_call& next = place->second;
  const bool reads = is_read(next.kind);
  if (reads ? next.caller->has_ended() : !next.caller->begin())
    return give_up(place, closed_error());
  line_->send(basp::request(place->first, {next.name, next.request}));
  next.is_sent = true;
  ++next.tries;
  if (!reads) next.request = std::string();
  return std::next(place);
}

socket_link::call_map::iterator socket_link::give_up(call_map::iterator place,
                                                     const error& reason) {
  const open_call& lost = place->second;
  const bool may_have_happened = lost.is_sent && !is_read(lost.kind);
  lost.caller->fail(may_have_happened
                        ? error(errc::outcome_unknown, "no reply came: " + reason.message())
                        : reason);
  const auto next = calls_.erase(place);
  if (calls_.empty()) has_no_calls_.notify_all();
  return next;
}

void socket_link::on_greeted(std::shared_ptr<channel> line) {
  const std::lock_guard lock(mutex_);
  line_ = std::move(line);
  is_dialling_ = false;
  silence_ = {};
  for (auto next = calls_.begin(); next != calls_.end();) next = transmit(next);
}

void socket_link::on_reply(std::uint64_t id, std::string_view reply) {
  std::unique_lock lock(mutex_);
  auto answered = calls_.extract(id);
  if (calls_.empty()) has_no_calls_.notify_all();
  lock.unlock();
  if (answered) answered.mapped().finish(reply);
}

void socket_link::on_closed(const error& reason) {
  const error failure(reason.code(), fmt::format("{}: {}", to_string(server_), reason.message()));
  const std::lock_guard lock(mutex_);
  const bool was_connected = std::exchange(line_, nullptr) != nullptr;
  is_dialling_ = false;
  for (auto next = calls_.begin(); next != calls_.end();) {
    const bool tries_again = purpose_ == to_server && was_connected && is_read(next->second.kind) &&
                             next->second.tries < tries_max;
    next = tries_again ? std::next(next) : give_up(next, failure);
  }
  const bool was_silent = was_connected ? reason.message().starts_with(silence_prefix)
                                        : steady_now() - dialled_at_ > patience_ / 2;
  silence_ = purpose_ == to_node && was_silent && !is_closing_ ? failure : error();
  if (!calls_.empty() || silence_) dial();
}

}  // namespace tablecast::detail
