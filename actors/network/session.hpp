#pragma once

#include <tablecast/network.hpp>

#include "client/engine.hpp"
#include "support/worker_pool.hpp"

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::detail {

/// What the sessions of one listener, or of one actor, share. Destroying it waits for their work.
struct service {
  /// Throws unless the store is embedded.
  service(std::shared_ptr<backend> served, access_rules rules);

  /// The names of the calls that it answers.
  static std::vector<std::string_view> call_names();

  const std::shared_ptr<backend> store;
  const access_rules access;

  /// A write's continuation may outlast the service.
  const std::shared_ptr<std::atomic<std::size_t>> calls =
      std::make_shared<std::atomic<std::size_t>>();

  worker_pool workers;

  /// Apart, so that peers' scans and waits cannot take every thread.
  worker_pool long_readers;
};

/// What the sessions of one client share. It can give a connection up before the server notices,
/// and the writes that are left there must not land on top of those that it has made since.
struct client_record {
  std::atomic<std::uint64_t> latest_connection = 0;
  std::mutex write_turn;
};

/// One peer's calls, from their encoded requests to their encoded replies. Its writes start in the
/// order of their arrival, and no read holds them up. Thread-safe.
class session : public std::enable_shared_from_this<session> {
 public:
  /// Called once, from any thread, so it must be quick.
  using responder = std::function<void(std::string_view reply)>;

  /// `wait_for_room` is called before each read, and blocks while the peer is behind with replies.
  session(service& host, std::function<void()> wait_for_room)
      : host_(host), wait_for_room_(std::move(wait_for_room)) {}

  /// Has the client's earlier sessions refuse what they have not begun. Call before `accept`, and
  /// from one thread for all sessions.
  void belong_to(std::shared_ptr<client_record> client, std::uint64_t connection);

  /// Never waits.
  void accept(std::string_view name, std::string request, responder respond);

  /// Whether few enough calls are in progress to accept more.
  bool has_room() const;

  /// Ends its reads, and refuses the calls that have not begun.
  void abandon() { is_abandoned_ = true; }

  struct job;
  struct entry;

 private:
  struct lane {
    std::size_t width;
    std::size_t running = 0;
    std::deque<std::function<void()>> jobs{};
  };

  void run(const entry& called, const job& asked) const;
  void work_through(lane& queue);

  service& host_;
  const std::function<void()> wait_for_room_;
  std::shared_ptr<client_record> client_ = std::make_shared<client_record>();
  std::uint64_t connection_ = 0;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<std::size_t> calls_ = 0;
  std::atomic<std::size_t> bytes_ = 0;

  std::mutex mutex_;
  std::array<lane, 4> lanes_{{{1}, {2}, {32}, {1}}};  // One for each `call_kind`.
};

}  // namespace tablecast::detail
