#pragma once

#include "backend.hpp"
#include "session_actor.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tablecast::detail {

/// What the sessions of one listener, or of one store actor, share. It keeps the store open.
struct service {
  /// Throws unless the store is in this process.
  service(std::shared_ptr<backend> served, listener_rules given);

  /// The calls in progress. A reply may come after the service has gone.
  struct call_count {
    std::atomic<std::size_t> open = 0;
    notifier reached_zero;
  };

  const std::shared_ptr<backend> store;
  const listener_rules rules;
  const std::shared_ptr<call_count> calls = std::make_shared<call_count>();
};

/// The way to one peer's session actor. Thread-safe.
class session {
 public:
  /// Is called once, and must not wait. Only `errc::unavailable` can come on the thread of
  /// `accept`.
  using responder = std::function<void(std::string_view reply)>;

  explicit session(const service& host, session_peer peer = {});
  ~session() { abandon(); }

  session(const session&) = delete;
  session& operator=(const session&) = delete;

  /// Never waits. `sender` is for the log, if the session is shared by several.
  void accept(std::string_view name, std::string request, responder respond,
              std::string sender = {});

  /// Whether few enough calls are in progress to accept more.
  bool has_room() const;

  /// Ends its reads, and refuses the calls that have not begun.
  void abandon();

 private:
  struct load {
    std::atomic<std::size_t> calls = 0;
    std::atomic<std::size_t> bytes = 0;
  };

  const std::shared_ptr<service::call_count> all_calls_;
  const bool is_from_node_;
  const std::shared_ptr<load> load_ = std::make_shared<load>();
  std::stop_source abandoned_;
  address<session_messages> actor_;  // Null if the store had closed.
};

}  // namespace tablecast::detail
