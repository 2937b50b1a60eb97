#include "http_server.hpp"

#include "executor.hpp"
#include "fork.hpp"
#include "http_connection.hpp"
#include "origin.hpp"

#include <fmt/format.h>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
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

/// Of the requests that wait for a worker or for the store. Beyond it, the server is busy.
constexpr std::size_t accepted_bytes_max = 64 << 20;
constexpr std::size_t request_overhead_bytes = 16 << 10;

/// They are started only as they are needed.
constexpr std::size_t writer_threads_max = 512;
constexpr std::size_t query_threads_min = 8;

void require(bool holds, const std::string& rule) {
  if (!holds) throw exception(errc::invalid_argument, rule);
}

void check_host_names(const std::vector<std::string>& names) {
  for (const std::string& each : names) {
    const auto parsed = boost::urls::parse_authority(each);
    require(
        parsed && !each.empty() && parsed->host() == each && each.find('*') == std::string::npos,
        "'" + each + "' is not a host to allow; give a whole name, with no scheme or port");
  }
}

fault foreign_host() {
  return {403, "AuthorizationFailure",
          "On loopback, the Host must be a loopback address or localhost. For another name, start "
          "the server with --allow-host NAME (allowed_hosts in C++)."};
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
  beast_server(std::unique_ptr<site> served, detail::server_log log, http_settings settings)
      : settings_(std::move(settings)),
        site_(std::move(served)),
        log_(log),
        tls_(tls_context::load(tls_role::https, settings_.tls, settings_.access_file)),
        loops_(settings_.threads > 0 ? settings_.threads
                                     : std::max(std::thread::hardware_concurrency(), 1U)),
        queries_(*workers_, std::max(query_threads_min, loops_.size())) {
    require(settings_.idle_timeout > 0s && settings_.idle_timeout <= 24h,
            "the idle timeout must be from 1 ms to 24 h");
    require(settings_.connections_max > 0, "the limit of connections must be above zero");
    check_host_names(settings_.allowed_hosts);
    acceptor_.emplace(
        loops_.front().context, local_endpoint(),
        [this](accepted_socket client) { admit(std::move(client)); },
        [log](std::string problem) { log.warn_of_connections(std::move(problem)); });
    post(loops_.front().context, [this] { acceptor_->start(); });
  }

  ~beast_server() override { close(); }

  std::uint16_t port() const override { return acceptor_->port(); }

  std::string url() const override {
    return fmt::format("{}://{}:{}", tls_ ? "https" : "http",
                       settings_.address.substr(0, settings_.address.rfind(':')), port());
  }

  void reload() override {
    const auto reload_site = [&] { site_->reload(); };
    tls_ ? tls_->reload(reload_site) : reload_site();
  }

  void close() override {
    std::call_once(closed_, [&] {
      std::promise<void> has_stopped;
      post(loops_.front().context, [&] {
        acceptor_->close();
        has_stopped.set_value();
      });
      has_stopped.get_future().wait();
      for (event_loop& loop : loops_) {
        post(loop.context, [&loop] {
          for (const auto& [key, each] : std::map(loop.connections)) each->finish();
        });
      }
      for (event_loop& loop : loops_) loop.join();
      workers_->stop();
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
    is_on_loopback_ = unmapped(local.address()).is_loopback();
    hosts_.push_back(parsed->host());
    site_->note_address(is_on_loopback_);
    return local;
  }

  /// As many again as the limit are told that the server is busy. The rest are only closed.
  void admit(accepted_socket client) {
    event_loop& home = loops_[accepted_++ % loops_.size()];
    constexpr std::size_t surplus_min = 64;
    const bool is_surplus = connections_ >= settings_.connections_max;
    if (is_surplus && surplus_ >= std::max(settings_.connections_max, surplus_min)) return;
    std::atomic<std::size_t>& count = is_surplus ? surplus_ : connections_;
    const auto handle = [this, is_surplus](const request& asked,
                                           const std::function<void(response)>& respond) {
      is_surplus ? respond(router::refuse(asked, server_busy())) : schedule(asked, respond);
    };
    const auto on_end = [&home, &count](http_connection* ended) {
      --count;
      home.connections.erase(ended);
    };
    auto made = std::make_shared<http_connection>(home.context.get_executor(), std::move(client),
                                                  tls_.get(), settings_.idle_timeout, held_bytes_,
                                                  handle, on_end);
    ++count;
    if (is_surplus) made->answer_only_once();
    if (settings_.behind_tls_proxy) made->count_as_secure();
    post(home.context, [&home, made] {
      home.connections.emplace(made.get(), made);
      made->start();
    });
  }

  void schedule(const request& asked, const std::function<void(response)>& respond) {
    if (is_on_loopback_ && !is_local_host(asked.headers["Host"], hosts_))
      return respond(router::refuse(asked, foreign_host()));
    const workload kind = site_->workload_of(asked);
    if (kind == workload::point_read) return run(asked, respond);
    const std::size_t bytes = asked.body.size() + request_overhead_bytes;
    const auto finish = [this, bytes, respond](response reply) {
      accepted_bytes_ -= bytes;
      respond(std::move(reply));
    };
    if ((accepted_bytes_ += bytes) > accepted_bytes_max)
      return finish(router::refuse(asked, server_busy()));
    (kind == workload::write ? writers_ : queries_).post([this, &asked, finish] {
      run(asked, finish);
    });
  }

  void run(const request& asked, std::function<void(response)> respond) const {
    auto deliver = [&asked, log = log_, respond = std::move(respond)](result<response> reply) {
      respond(reply ? std::move(*reply)
                    : router::refuse(asked, fault::of(reply.error(), "").logged(log)));
    };
    pending<response> answering = site_->answer(asked);
    answering.ready() ? deliver(answering.wait()) : answering.then(std::move(deliver));
  }

  const http_settings settings_;
  const std::unique_ptr<site> site_;
  const detail::server_log log_;
  const std::shared_ptr<tls_context> tls_;
  std::vector<std::string> hosts_ = settings_.allowed_hosts;
  bool is_on_loopback_ = true;

  std::atomic<std::size_t> connections_ = 0;
  std::atomic<std::size_t> surplus_ = 0;
  held_bytes held_bytes_;
  std::atomic<std::size_t> accepted_bytes_ = 0;

  std::deque<event_loop> loops_;
  const std::unique_ptr<executor> workers_ = make_thread_pool();
  job_queue writers_{*workers_, writer_threads_max, (loops_.size() + 1) / 2};
  job_queue queries_;

  // These belong to the first loop.
  std::optional<tcp_acceptor> acceptor_;
  std::size_t accepted_ = 0;

  std::once_flag closed_;
};

}  // namespace

std::shared_ptr<http_server> http_server::start(std::unique_ptr<site> served,
                                                detail::server_log log,
                                                const http_settings& settings) {
  try {
    return make_fork_safe<beast_server>(std::move(served), log, settings);
  } catch (const boost::system::system_error& failure) {
    throw exception(errc::io_error, fmt::format("cannot listen on {}: {}", settings.address,
                                                failure.code().message()));
  }
}

}  // namespace tablecast::rest
