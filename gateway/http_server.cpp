#include "http_server.hpp"

#include "http_connection.hpp"

#include <fmt/format.h>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/url/parse.hpp>

#include <atomic>
#include <deque>
#include <future>
#include <map>
#include <thread>

namespace tablecast::rest {
namespace {

using namespace std::chrono_literals;
using tcp = boost::asio::ip::tcp;
using boost::system::error_code;

/// Of the requests that wait for a worker or for the store. Beyond it, the server is busy.
constexpr std::size_t accepted_bytes_max = 64 << 20;
constexpr std::size_t request_overhead_bytes = 16 << 10;

constexpr std::size_t writer_threads = 2;
constexpr std::size_t query_threads_min = 8;

void require(bool holds, const std::string& rule) {
  if (!holds) throw exception(errc::invalid_argument, rule);
}

std::optional<boost::asio::ssl::context> load_tls(const http_settings& settings) {
  if (settings.certificate.empty() && settings.certificate_key.empty()) return std::nullopt;
  boost::asio::ssl::context tls(boost::asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  tls.set_password_callback([](std::size_t /*length*/, auto /*purpose*/) { return std::string(); });
  error_code failure;
  std::ignore = tls.use_certificate_chain_file(settings.certificate, failure);
  require(!failure, fmt::format("cannot use the certificate '{}': {}",
                                settings.certificate.string(), failure.message()));
  std::ignore =
      tls.use_private_key_file(settings.certificate_key, boost::asio::ssl::context::pem, failure);
  require(!failure, fmt::format("cannot use the key '{}': {}", settings.certificate_key.string(),
                                failure.message()));
  require(SSL_CTX_check_private_key(tls.native_handle()) == 1,
          "the key does not belong to the certificate");
  return tls;
}

/// A thread, and the connections that live on it.
struct event_loop {
  ~event_loop() { join(); }

  void join() {
    keep_running.reset();
    if (thread.joinable()) thread.join();
  }

  boost::asio::io_context context{1};
  boost::asio::executor_work_guard<http_connection::executor> keep_running{context.get_executor()};
  std::map<http_connection*, std::shared_ptr<http_connection>> connections;
  std::thread thread{[this] { context.run(); }};
};

class beast_server final : public http_server {
 public:
  beast_server(std::unique_ptr<site> served, http_settings settings)
      : settings_(std::move(settings)),
        site_(std::move(served)),
        tls_(load_tls(settings_)),
        loops_(settings_.threads > 0 ? settings_.threads
                                     : std::max(std::thread::hardware_concurrency(), 1U)),
        queries_(std::max(query_threads_min, loops_.size())) {
    require(settings_.idle_timeout > 0s && settings_.idle_timeout <= 24h,
            "the idle timeout must be from 1 ms to 24 h");
    require(settings_.connections_max > 0, "the limit of connections must be above zero");
    acceptor_ = tcp::acceptor(loops_.front().context, local_endpoint());
    port_ = acceptor_.local_endpoint().port();
    post(loops_.front().context, [this] { accept(); });
  }

  ~beast_server() override { close(); }

  std::uint16_t port() const override { return port_; }

  std::string url() const override {
    return fmt::format("{}://{}:{}", tls_ ? "https" : "http",
                       settings_.address.substr(0, settings_.address.rfind(':')), port_);
  }

  void close() override {
    std::call_once(closed_, [&] {
      std::promise<void> has_stopped;
      post(loops_.front().context, [&] {
        error_code ignored;
        std::ignore = acceptor_.close(ignored);
        pause_.cancel();
        has_stopped.set_value();
      });
      has_stopped.get_future().wait();
      for (event_loop& loop : loops_) {
        post(loop.context, [&loop] {
          for (const auto& [key, each] : std::map(loop.connections)) each->finish();
        });
      }
      for (event_loop& loop : loops_) loop.join();
      writers_.join();
      queries_.join();
    });
  }

 private:
  tcp::endpoint local_endpoint() {
    const auto parsed = boost::urls::parse_authority(settings_.address);
    require(parsed && !parsed->port().empty() &&
                std::to_string(parsed->port_number()) == parsed->port(),
            "'" + settings_.address + "' is not an address such as 127.0.0.1:10002");
    const tcp::endpoint local = *tcp::resolver(loops_.front().context)
                                     .resolve(parsed->host_address(), std::string(parsed->port()))
                                     .begin();
    site_->note_address(local.address().is_loopback());
    return local;
  }

  void accept() {
    if (!acceptor_.is_open()) return;
    event_loop& home = loops_[accepted_++ % loops_.size()];
    acceptor_.async_accept(
        home.context.get_executor(),
        [this, &home](error_code failure, http_connection::socket client) {
          if (!acceptor_.is_open()) return;
          if (failure) {  // Out of descriptors, most likely, and trying again at once would spin.
            pause_.expires_after(100ms);
            return pause_.async_wait([this](error_code /*cancelled*/) { accept(); });
          }
          admit(home, std::move(client));
          accept();
        });
  }

  /// As many again as the limit are told that the server is busy. The rest are only closed.
  void admit(event_loop& home, http_connection::socket client) {
    constexpr std::size_t surplus_min = 64;
    const bool is_surplus = connections_ >= settings_.connections_max;
    if (is_surplus && surplus_ >= std::max(settings_.connections_max, surplus_min)) return;
    std::atomic<std::size_t>& count = is_surplus ? surplus_ : connections_;
    ++count;
    const auto handle = [this, is_surplus](const request& asked,
                                           const std::function<void(response)>& respond) {
      is_surplus ? respond(router::refuse(asked, server_busy())) : schedule(asked, respond);
    };
    const auto on_end = [&home, &count](http_connection* ended) {
      --count;
      home.connections.erase(ended);
    };
    auto made =
        std::make_shared<http_connection>(std::move(client), tls_ ? &*tls_ : nullptr,
                                          settings_.idle_timeout, arriving_bytes_, handle, on_end);
    if (is_surplus) made->answer_only_once();
    post(home.context, [&home, made] {
      home.connections.emplace(made.get(), made);
      made->start();
    });
  }

  void schedule(const request& asked, const std::function<void(response)>& respond) {
    const workload kind = site_->workload_of(asked);
    if (kind == workload::point_read) return run(asked, respond);
    const std::size_t bytes = asked.body.size() + request_overhead_bytes;
    const auto settle = [this, bytes, respond](response reply) {
      accepted_bytes_ -= bytes;
      respond(std::move(reply));
    };
    if ((accepted_bytes_ += bytes) > accepted_bytes_max)
      return settle(router::refuse(asked, server_busy()));
    post(kind == workload::write ? writers_ : queries_,
         [this, &asked, settle] { run(asked, settle); });
  }

  void run(const request& asked, std::function<void(response)> respond) const {
    auto deliver = [&asked, respond = std::move(respond)](result<response> reply) {
      respond(reply ? std::move(*reply) : router::refuse(asked, fault::of(reply.error(), "")));
    };
    pending<response> answering = site_->answer(asked);
    answering.ready() ? deliver(answering.wait()) : answering.then(std::move(deliver));
  }

  const http_settings settings_;
  const std::unique_ptr<site> site_;
  std::optional<boost::asio::ssl::context> tls_;

  std::atomic<std::size_t> connections_ = 0;
  std::atomic<std::size_t> surplus_ = 0;
  std::atomic<std::size_t> arriving_bytes_ = 0;
  std::atomic<std::size_t> accepted_bytes_ = 0;

  std::deque<event_loop> loops_;
  boost::asio::thread_pool writers_{writer_threads};
  boost::asio::thread_pool queries_;

  // These belong to the first loop.
  tcp::acceptor acceptor_{loops_.front().context};
  boost::asio::steady_timer pause_{loops_.front().context};
  std::size_t accepted_ = 0;

  std::uint16_t port_ = 0;
  std::once_flag closed_;
};

}  // namespace

std::shared_ptr<http_server> http_server::start(std::unique_ptr<site> served,
                                                const http_settings& settings) {
  try {
    return std::make_shared<beast_server>(std::move(served), settings);
  } catch (const boost::system::system_error& failure) {
    throw exception(errc::io_error, fmt::format("cannot listen on {}: {}", settings.address,
                                                failure.code().message()));
  }
}

}  // namespace tablecast::rest
