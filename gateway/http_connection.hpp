#pragma once

// Beast is slow to compile, so only http_server.cpp includes this.

#include "multipart.hpp"
#include "router.hpp"
#include "sockets.hpp"
#include "tls.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>

namespace tablecast::rest {

/// The bytes of large bodies that all the connections of a server hold.
struct held_bytes {
  std::atomic<std::size_t> arriving = 0;
  std::atomic<std::size_t> unsent = 0;
};

/// One client's requests, each answered before the next is read. It lives on one thread.
class http_connection : public std::enable_shared_from_this<http_connection> {
 public:
  using executor = boost::asio::io_context::executor_type;
  using socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, executor>;
  using error_code = boost::system::error_code;
  using clock = std::chrono::steady_clock;

  /// Calls the second argument once, from any thread. The request lives until then.
  using handler = std::function<void(const request&, std::function<void(response)>)>;

  /// `on_end` is called when nothing more will happen.
  http_connection(const executor& home, accepted_socket accepted, const tls_context* tls,
                  clock::duration patience, held_bytes& all_held, handler handle,
                  std::function<void(http_connection*)> on_end)
      : socket_(home),
        permit_(std::move(accepted.permit)),
        tls_files_(tls),
        patience_(patience),
        all_held_(all_held),
        handle_(std::move(handle)),
        on_end_(std::move(on_end)) {
    accepted.move_into(socket_);
    request_.peer = unmapped(accepted.remote.address()).to_string();
    request_.client = std::move(accepted.peer);
    request_.is_secure = tls != nullptr;
    request_.is_short_of_memory = [&all_held] { return all_held.unsent > unsent_bytes_max / 4; };
    if (tls != nullptr) tls_.emplace(socket_, tls->new_connection());
  }

  void start() {
    error_code failure;
    if (socket_.set_option(boost::asio::ip::tcp::no_delay(true), failure)) return end();
    allow(patience_);
    watch();
    if (!tls_) return begin_request();
    tls_->async_handshake(boost::asio::ssl::stream_base::server,
                          then(&http_connection::begin_request));
  }

  /// Ends it now if it is between requests, and else soon after the one that has begun.
  void finish() {
    is_last_ = true;
    patience_ = std::min<clock::duration>(patience_, farewell);
    if (due_ == clock::time_point::max()) return watch();  // Its reply gets the shorter time.
    if (!parser_ || (!parser_->got_some() && !has_input())) return end();
    allow(patience_);
    watch();
  }

  void answer_only_once() { is_last_ = true; }
  void count_as_secure() { request_.is_secure = true; }

 private:
  using parser = boost::beast::http::request_parser<boost::beast::http::string_body>;

  static constexpr std::uint32_t header_bytes_max = 64 << 10;
  static constexpr std::uint64_t body_bytes_max = 4 << 20;
  /// Of large bodies that are still arriving, and so have not been authenticated.
  static constexpr std::size_t arriving_bytes_max = 256 << 20;
  /// Of large replies that their clients have yet to take.
  static constexpr std::size_t unsent_bytes_max = 32 << 20;
  static constexpr std::size_t small_body_bytes_max = 64 << 10;
  static constexpr std::size_t read_bytes = 16 << 10;
  static constexpr std::chrono::seconds farewell{5};

  void with_stream(auto use) { tls_ ? use(*tls_) : use(socket_); }

  /// A completion that calls `next`, or ends the connection after a failure.
  struct step {
    std::shared_ptr<http_connection> self;
    void (http_connection::*next)();

    void operator()(error_code failure, std::size_t bytes = 0) const {
      self->last_bytes_ = bytes;
      failure || !self->on_end_ ? self->end() : ((*self).*next)();
    }
  };

  step then(void (http_connection::*next)()) { return {shared_from_this(), next}; }

  void receive(void (http_connection::*next)()) {
    with_stream(
        [&](auto& stream) { stream.async_read_some(input_.prepare(read_bytes), then(next)); });
  }

  void send(std::string bytes, void (http_connection::*next)()) {
    output_ = std::move(bytes);
    const std::array both{boost::asio::buffer(output_), boost::asio::buffer(output_body_)};
    with_stream([&](auto& stream) { boost::asio::async_write(stream, both, then(next)); });
  }

  void allow(clock::duration time) { due_ = clock::now() + time; }

  // One timer that looks again when it fires costs less than one for each read and write.
  void watch() {
    timer_.expires_at(std::min(due_, clock::now() + patience_));
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled && self->on_end_) clock::now() >= self->due_ ? self->end() : self->watch();
    });
  }

  void end() {
    close_socket(socket_);
    permit_.reset();
    timer_.cancel();
    count_arriving(0);
    all_held_.unsent -= std::exchange(own_unsent_bytes_, 0);
    if (on_end_) std::exchange(on_end_, nullptr)(this);
  }

  void begin_request() {
    // Assigning an empty string would keep the memory for as long as the connection is idle.
    std::string().swap(output_);
    std::string().swap(request_.body);
    header_bytes_ = 0;
    parser_.emplace();
    parser_->header_limit(header_bytes_max);
    parser_->body_limit(body_bytes_max);
    request_.method.clear();
    request_.target = std::string();
    request_.headers = {};
    allow(patience_);
    parse();
  }

  void take_input() {
    input_.commit(last_bytes_);
    parse();
  }

  void parse() {
    namespace http = boost::beast::http;
    while (!parser_->is_done()) {
      const bool had_header = parser_->is_header_done();
      error_code failure = http::error::need_more;
      const std::size_t taken = input_.size() > 0 ? feed_parser(failure) : 0;
      input_.consume(taken);
      // Beast may leave the request line out of its count.
      if (!had_header && (header_bytes_ += taken) > header_bytes_max)
        failure = http::error::header_limit;
      // Beast bounds neither a chunk's header nor the trailer.
      if (failure == http::error::need_more && input_.size() > 2 * std::size_t{header_bytes_max})
        failure = http::error::header_limit;
      if (!count_arriving(parser_->get().body().size())) return refuse(server_busy());
      if (failure == http::error::need_more) return receive(&http_connection::take_input);
      if (!had_header) take_header();
      if (failure) return refuse(fault_of(failure));
      if (!had_header && !parser_->is_done() &&
          equals_ignoring_case(request_.headers["Expect"], "100-continue")) {
        return send("HTTP/1.1 100 Continue\r\n\r\n", &http_connection::parse);
      }
    }
    count_arriving(0);
    request_.body = std::move(parser_->get().body());
    is_last_ = is_last_ || !parser_->keep_alive() || parser_->get().version() < 11;
    // Only the replies to these can take the unsent bytes this far, as a read is refused earlier.
    const bool may_have_large_reply = request_.body.size() > small_body_bytes_max ||
                                      is_multipart(request_.headers["Content-Type"]);
    if (may_have_large_reply && all_held_.unsent >= 2 * unsent_bytes_max)
      return reply(router::refuse(request_, server_busy()));
    request_.arrived = clock::now();
    request_.has_admin_certificate = has_admin_certificate();
    due_ = clock::time_point::max();
    handle_(request_, [self = shared_from_this()](response reply) mutable {
      const executor home = self->socket_.get_executor();
      boost::asio::dispatch(home, [self = std::move(self), reply = std::move(reply)]() mutable {
        self->reply(std::move(reply));
      });
    });
  }

  /// Asked for each request, so that a reload also binds the connections that are open.
  bool has_admin_certificate() {
    if (!tls_ || SSL_get0_peer_certificate(tls_->native_handle()) == nullptr) return false;
    const result<peer_rights> rights = tls_files_->rights_of_peer(*tls_->native_handle());
    return rights && rights->access.allowed == privilege::administer &&
           rights->access.tables.empty();
  }

  std::size_t feed_parser(error_code& failure) {
    try {
      return parser_->put(input_.data(), failure);
    } catch (const std::length_error&) {  // Beast throws for a field of 64 KiB in a trailer.
      failure = boost::beast::http::error::header_limit;
      return 0;
    }
  }

  /// Whether there is room. A small body always has it, so that stalled uploads delay few others.
  bool count_arriving(std::size_t body_bytes) {
    const std::size_t counted = body_bytes > small_body_bytes_max ? body_bytes : 0;
    if (counted == own_arriving_bytes_) return true;
    all_held_.arriving -= std::exchange(own_arriving_bytes_, counted);
    return (all_held_.arriving += counted) <= arriving_bytes_max;
  }

  void take_header() {
    const auto& head = parser_->get();
    request_.method = head.method_string();
    request_.target = head.target();
    for (const auto& field : head) request_.headers.add(field.name_string(), field.value());
  }

  static fault fault_of(error_code failure) {
    namespace http = boost::beast::http;
    if (failure == http::error::body_limit)
      return {413, "RequestBodyTooLarge", "The request body is larger than 4 MiB."};
    if (failure == http::error::header_limit)
      return {431, "InvalidHeaderValue", "The request's headers are larger than 64 KiB."};
    return invalid_input("The request is not valid HTTP: " + failure.message() + ".");
  }

  void refuse(const fault& refusal) {
    std::string().swap(parser_->get().body());
    count_arriving(0);
    is_last_ = has_unread_input_ = true;
    reply(router::refuse(request_, refusal));
  }

  // A read can be refused after it has been made, and a write cannot.
  void reply(response given) {
    if (given.body.size() > small_body_bytes_max && on_end_) {
      const bool has_room = all_held_.unsent < unsent_bytes_max || request_.method != "GET";
      if (!has_room) return reply(router::refuse(request_, server_busy()));
      all_held_.unsent += own_unsent_bytes_ = given.body.size();
    }
    if (given.status != 204) given.headers.add("Content-Length", std::to_string(given.body.size()));
    if (is_last_) given.headers.add("Connection", "close");
    if (request_.method != "HEAD") output_body_ = std::move(given.body);
    allow(patience_);
    send(given.head(), &http_connection::go_on);
  }

  /// A socket that has failed has none.
  bool has_input() const {
    error_code failure;
    return input_.size() > 0 || (socket_.available(failure) > 0 && !failure);
  }

  void go_on() {
    std::string().swap(output_body_);
    all_held_.unsent -= std::exchange(own_unsent_bytes_, 0);
    if (!is_last_) return begin_request();
    if (!has_unread_input_ && !has_input()) return end();
    // Closing with input unread would reset the connection, and the client might lose the reply.
    error_code failure;
    if (socket_.shutdown(socket::shutdown_send, failure)) return end();
    allow(std::min<clock::duration>(patience_, farewell));
    watch();
    discard_input();
  }

  void discard_input() {
    socket_.async_read_some(input_.prepare(read_bytes), then(&http_connection::discard_input));
  }

  socket socket_;
  std::optional<connection_permit> permit_;
  const tls_context* const tls_files_;
  std::optional<boost::asio::ssl::stream<socket&>> tls_;
  boost::asio::steady_timer timer_{socket_.get_executor()};
  clock::duration patience_;
  clock::time_point due_;  // The greatest while the store has the request.
  held_bytes& all_held_;
  std::size_t own_arriving_bytes_ = 0;
  std::size_t own_unsent_bytes_ = 0;
  const handler handle_;
  std::function<void(http_connection*)> on_end_;

  boost::beast::flat_buffer input_;
  std::size_t last_bytes_ = 0;
  std::size_t header_bytes_ = 0;
  std::optional<parser> parser_;
  request request_;
  std::string output_;
  std::string output_body_;
  bool is_last_ = false;
  bool has_unread_input_ = false;
};

}  // namespace tablecast::rest
