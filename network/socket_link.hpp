#pragma once

#include "link.hpp"
#include "transport.hpp"

#include <map>
#include <mutex>

namespace tablecast::detail {

/// A link to another process. Its calls share one connection, which is made when a call needs it.
class socket_link final : public link {
 public:
  enum purpose : std::uint8_t {
    to_server,  ///< A read is sent once more if the connection is lost.
    to_node,    ///< Once the node has gone silent, calls fail at once until it answers a dial.
  };

  /// Returns why a server may not be sent anything.
  using server_check = std::function<error(const peer_identity&)>;

  /// The transport has the role `client`. Throws if the address is wrong.
  socket_link(std::string_view address, std::unique_ptr<transport> network,
              std::chrono::milliseconds patience, purpose use, server_check check = {});
  ~socket_link() override { close(); }

  void send(outgoing_call next) override;
  void close() override;

 private:
  class connection;

  struct open_call : outgoing_call {
    bool is_sent = false;
    int tries = 0;
  };
  using call_map = std::map<std::uint64_t, open_call>;

  void on_greeted(std::shared_ptr<channel> line);
  void on_reply(std::uint64_t id, std::string_view reply);
  void on_closed(const error& reason);

  // These need the lock. Those that take a call return the one after it.
  void dial();
  call_map::iterator transmit(call_map::iterator place);
  call_map::iterator give_up(call_map::iterator place, const error& reason);

  const endpoint server_;
  const std::chrono::milliseconds patience_;
  const purpose purpose_;
  const server_check check_;
  const std::string node_id_ = basp::random_node_id();

  std::mutex mutex_;
  condition has_no_calls_;
  call_map calls_;
  std::uint64_t last_id_ = 0;
  std::uint64_t connections_ = 0;
  std::shared_ptr<channel> line_;  // Null until the server has greeted.
  bool is_dialling_ = false;
  call::time_point dialled_at_;
  error silence_;  // Set while calls fail at once.
  bool is_closing_ = false;

  const std::unique_ptr<transport> transport_;
};

}  // namespace tablecast::detail
