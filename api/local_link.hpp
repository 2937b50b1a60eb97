#pragma once

#include "link.hpp"
#include "session.hpp"

#include <map>

namespace tablecast::detail {

/// A node's link to itself: a session with no connection.
class local_link final : public link {
 public:
  explicit local_link(std::shared_ptr<backend> node)
      : service_(std::move(node), {.is_for_peers = true}) {}
  ~local_link() override { close(); }

  void send(outgoing_call next) override;
  void close() override;

 private:
  /// Replies can come after the link has gone.
  struct open_calls {
    void finish(std::uint64_t id, std::string_view reply);

    std::mutex mutex;
    condition changed;
    std::map<std::uint64_t, outgoing_call> by_id;
    std::uint64_t last_id = 0;
    std::size_t finishing = 0;
    bool is_closing = false;
  };

  const std::shared_ptr<open_calls> calls_ = std::make_shared<open_calls>();
  service service_;
  session session_{service_};
};

}  // namespace tablecast::detail
