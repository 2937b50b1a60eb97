#pragma once

// Asio is slow to compile, so only transport.cpp includes this.

#include <tablecast/limits.hpp>

#include "local_user.hpp"
#include "sockets.hpp"
#include "transport.hpp"

#include <fmt/format.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include <deque>
#include <mutex>
#include <optional>

namespace tablecast {

/// What a transport's channels share. They may outlive the transport.
struct channel_setting {
  tls_role role;
  std::chrono::milliseconds patience;
  std::shared_ptr<const tls_context> tls;
  boost::asio::io_context loop{1};
};

/// All but the calls of `channel` are for the transport's thread.
class socket_channel final : public channel, public std::enable_shared_from_this<socket_channel> {
 public:
  using tcp = boost::asio::ip::tcp;
  using error_code = boost::system::error_code;
  using clock = std::chrono::steady_clock;

  socket_channel(std::shared_ptr<channel_setting> setting, std::shared_ptr<channel_owner> owner)
      : setting_(std::move(setting)), owner_(std::move(owner)) {
    if (setting_->tls) tls_.emplace(socket_, setting_->tls->new_connection());
  }

  boost::asio::ssl::stream<tcp::socket&>* tls() { return tls_ ? &*tls_ : nullptr; }
  bool is_closed() const { return !owner_; }

  /// Starts the time that the peer has to connect and greet, and then the heartbeats.
  void watch() {
    timer_.expires_after(std::min<clock::duration>(setting_->patience / 4, heartbeat_interval_max));
    timer_.async_wait(
        [self = shared_from_this()](error_code /*cancelled*/) { self->check_pulse(); });
  }

  void take_over(accepted_socket accepted) {
    accepted.move_into(socket_);
    permit_.emplace(std::move(accepted.permit));
    peer_ = std::move(accepted.peer);
    start();
  }

  /// Tries the addresses in turn. `last` is why the one before them failed.
  void connect(std::deque<tcp::endpoint> addresses,
               error_code last = boost::asio::error::host_not_found) {
    if (is_closed()) return;
    if (addresses.empty()) return close(last.message());
    const tcp::endpoint next = addresses.front();
    addresses.pop_front();
    try {
      socket_.close();
      open_socket(socket_, next.protocol());
    } catch (const boost::system::system_error& failure) {
      return connect(std::move(addresses), failure.code());
    }
    socket_.async_connect(next, [self = shared_from_this(), addresses](error_code failure) {
      failure ? self->connect(addresses, failure) : self->start();
    });
  }

  void close_once_sent() {
    is_finishing_ = true;
    if (writing_.empty()) write();
  }

  void close(std::string reason) { close(error(errc::unavailable, std::move(reason))); }

  void close(const error& reason) {
    if (is_closed()) return;
    {
      const std::lock_guard lock(mutex_);
      takes_frames_ = false;
      unsent_.clear();
    }
    drained_.notify_all();
    close_socket(socket_);
    permit_.reset();
    timer_.cancel();
    std::exchange(owner_, nullptr)->on_closed(reason);
  }

  void send(std::string frame) override {
    const std::lock_guard lock(mutex_);
    if (!takes_frames_) return;
    unsent_.empty() ? void(unsent_ = std::move(frame)) : void(unsent_ += frame);
    if (std::exchange(is_write_due_, true)) return;
    boost::asio::post(setting_->loop, [self = shared_from_this()] { self->write(); });
  }

  bool is_backed_up() const override {
    const std::lock_guard lock(mutex_);
    return unsent_.size() >= unsent_bytes_max;
  }

  future<void> when_drained() override {
    const std::lock_guard lock(mutex_);
    return unsent_.size() < unsent_bytes_max ? ready_future() : drained_.next_change();
  }

  const peer_identity& peer() const override { return peer_; }
  const result<peer_rights>& rights() const override { return rights_; }
  void dismiss() override { dismissed_at_ = clock::now(); }

 private:
  static constexpr std::size_t read_bytes = 64 << 10;
  static constexpr std::size_t unsent_bytes_max = 8 << 20;
  static constexpr std::chrono::milliseconds heartbeat_interval_max{500};

  bool is_server() const { return setting_->role == tls_role::server; }
  void with_stream(auto use) { tls_ ? use(*tls_) : use(socket_); }

  void start() {
    error_code ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    if (!tls_) return open();
    using side = boost::asio::ssl::stream_base;
    tls_->async_handshake(
        is_server() ? side::server : side::client, [self = shared_from_this()](error_code failure) {
          failure ? self->close("the TLS handshake failed: " + failure.message()) : self->open();
        });
  }

  result<peer_rights> judge_certificate() {
    judged_generation_ = setting_->tls->generation();
    return setting_->tls->rights_of_peer(*tls_->native_handle());
  }

  /// Comes before every frame in either direction, so that a reload takes effect at once.
  void close_if_rights_changed() {
    if (!judged_generation_ || *judged_generation_ == setting_->tls->generation()) return;
    const result<peer_rights> now = judge_certificate();
    if (!now || !rights_ || *now != *rights_) close("the certificate's rights have changed");
  }

  void open() {
    if (is_closed()) return;
    if (tls_) {
      peer_.certificate = name_of_peer(*tls_->native_handle());
      rights_ = judge_certificate();
      // A server stays long enough to say why it refuses.
      if (!rights_ && !is_server()) return close(rights_.error().message());
    }
    {
      const std::lock_guard lock(mutex_);
      takes_frames_ = true;
    }
    owner_->on_open(shared_from_this());
    read();
  }

  void read() {
    if (is_closed() || is_reading_ || !owner_->wants_more()) return;
    is_reading_ = true;
    // Before the greeting, a connection has not earned a large buffer.
    chunk_.resize(has_greeted_ ? read_bytes : basp::header_bytes * 16);
    if (has_greeted_) heard_at_ = clock::now();
    with_stream([&](auto& stream) {
      stream.async_read_some(boost::asio::buffer(chunk_),
                             [self = shared_from_this()](error_code failure, std::size_t bytes) {
                               self->is_reading_ = false;
                               failure ? self->close(self->describe(failure)) : self->take(bytes);
                             });
    });
  }

  std::string describe(error_code failure) const {
    if (has_greeted_) return "the connection was lost: " + failure.message();
    return fmt::format("the peer ended the handshake ({}); it may {}", failure.message(),
                       tls_ ? "not trust our certificate" : "require TLS");
  }

  void take(std::size_t bytes) {
    close_if_rights_changed();
    received_.append(chunk_, 0, bytes);
    std::string_view rest = received_;
    const auto taken = detail::capture<void>([&] {
      while (!is_closed() && take_frame(rest)) continue;
    });
    if (!taken) return close(taken.error());
    received_.erase(0, received_.size() - rest.size());
    if (received_.size() < read_bytes && received_.capacity() > 16 * read_bytes)
      received_.shrink_to_fit();
    read();
  }

  bool take_frame(std::string_view& rest) {
    if (rest.size() < basp::header_bytes) return false;
    const auto head = basp::header::decode(rest);
    if (head.payload_bytes > payload_bytes_max()) {
      throw exception(errc::incompatible_format, "the peer sent a frame that is too large");
    }
    if (rest.size() - basp::header_bytes < head.payload_bytes) return false;
    if (!has_greeted_) note_greeting(head);
    if (!has_greeted_ || head.is != basp::operation::heartbeat)
      owner_->on_frame({head, rest.substr(basp::header_bytes, head.payload_bytes)});
    if (!std::exchange(has_greeted_, true)) send(basp::heartbeat());
    rest.remove_prefix(basp::header_bytes + head.payload_bytes);
    return true;
  }

  // A server's socket has no owner until the server has accepted it.
  void note_greeting(const basp::header& head) {
    is_stock_client_ = is_server() && head.data == 0;
    if (!is_server() && !tls_) peer_.user = user_of_peer(socket_.native_handle());
  }

  /// The reply to a `get_many` can hold a thousand of the largest entities.
  std::size_t payload_bytes_max() const {
    if (!has_greeted_ || dismissed_at_) return basp::greeting_bytes_max;
    return is_server() ? limits::request_bytes_max + basp::greeting_bytes_max : UINT32_MAX;
  }

  void write() {
    close_if_rights_changed();
    if (is_closed() || !writing_.empty()) return;
    {
      const std::lock_guard lock(mutex_);
      writing_ = std::exchange(unsent_, {});
      is_write_due_ = !writing_.empty();
    }
    if (writing_.size() >= unsent_bytes_max) drained_.notify_all();
    if (writing_.empty()) return is_finishing_ ? close("the connection was closed") : void();
    const auto note_progress = [this](error_code failure, std::size_t /*so_far*/) -> std::size_t {
      if (!is_finishing_) wrote_at_ = clock::now();
      return failure ? 0 : 16 * read_bytes;
    };
    with_stream([&](auto& stream) {
      boost::asio::async_write(
          stream, boost::asio::buffer(writing_), note_progress,
          [self = shared_from_this()](error_code failure, std::size_t /*bytes*/) {
            if (failure) return self->close(self->describe(failure));
            self->writing_.clear();
            self->write();
            self->read();
          });
    });
  }

  // CAF's own client sends heartbeats at any interval or not at all, and does not say which. So it
  // may be silent between frames.
  bool should_be_heard() const {
    return !has_greeted_ || (is_reading_ && (!is_stock_client_ || !received_.empty()));
  }

  // The peer does not know our patience, and may send heartbeats no more often than it must.
  std::chrono::milliseconds silence_max() const {
    return std::max(setting_->patience, (has_greeted_ ? 2 : 0) * heartbeat_interval_max);
  }

  // A server stops reading from a client that has many calls in flight, so a client waits on.
  void check_pulse() {
    if (is_closed()) return;
    if (should_be_heard() && heard_at_ < clock::now() - silence_max()) {
      return close(fmt::format("{} for {} ms", silence_prefix, silence_max().count()));
    }
    const auto overdue = clock::now() - setting_->patience;
    if ((is_server() || is_finishing_) && !writing_.empty() && wrote_at_ < overdue) {
      return close("the peer does not read");
    }
    if (dismissed_at_ && *dismissed_at_ < overdue) return close("the peer is not admitted");
    if (has_greeted_) send(basp::heartbeat());
    watch();
  }

  const std::shared_ptr<channel_setting> setting_;
  std::shared_ptr<channel_owner> owner_;
  tcp::socket socket_{setting_->loop};
  std::optional<boost::asio::ssl::stream<tcp::socket&>> tls_;
  boost::asio::steady_timer timer_{setting_->loop};

  std::optional<connection_permit> permit_;
  peer_identity peer_;
  result<peer_rights> rights_ = peer_rights();
  std::optional<std::uint64_t> judged_generation_;  // Set once a TLS handshake is done.
  std::optional<clock::time_point> dismissed_at_;

  std::string chunk_;
  std::string received_;
  std::string writing_;
  bool is_reading_ = false;
  bool is_finishing_ = false;
  bool has_greeted_ = false;
  bool is_stock_client_ = false;
  clock::time_point heard_at_ = clock::now();
  clock::time_point wrote_at_ = clock::now();

  mutable std::mutex mutex_;
  notifier drained_;
  std::string unsent_;
  bool takes_frames_ = false;
  bool is_write_due_ = false;
};

}  // namespace tablecast
