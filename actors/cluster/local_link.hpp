#pragma once

#include "network/link.hpp"
#include "network/session.hpp"

#include <condition_variable>
#include <map>

namespace tablecast::cluster {

/// A node's link to itself: a session with no connection.
class local_link final : public detail::link {
 public:
  explicit local_link(std::shared_ptr<detail::backend> node)
      : service_(std::move(node), {}, /*for_peers=*/true) {}
  ~local_link() override { close(); }

  void send(detail::outgoing_call next) override;
  void close() override;

 private:
  /// Replies can come after the link has gone.
  struct open_calls {
    void finish(std::uint64_t id, std::string_view reply);

    std::mutex mutex;
    std::condition_variable changed;
    std::map<std::uint64_t, detail::outgoing_call> by_id;
    std::uint64_t last_id = 0;
    std::size_t finishing = 0;
    bool is_closing = false;
  };

  const std::shared_ptr<open_calls> calls_ = std::make_shared<open_calls>();
  detail::service service_;
  const std::shared_ptr<detail::session> session_ =
      std::make_shared<detail::session>(service_, [] {});
};

}  // namespace tablecast::cluster
