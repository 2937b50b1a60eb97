#pragma once

#include "client/backend.hpp"
#include "client/procedure.hpp"
#include "network/transport.hpp"
#include "partition/admission.hpp"
#include "support/gate.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

namespace tablecast::detail {

/// A call on its way to a server.
struct outgoing_call {
  procedure_traits traits;
  std::string request;
  std::shared_ptr<call> caller;

  /// Ends the call with the reply, or throws if that is malformed.
  void (*finish)(call& ended, std::string_view reply);
};

/// A store in another process. Its calls share one connection, which is made when a call needs it.
class remote_store final : public backend {
 public:
  /// Throws if the address or the settings are wrong.
  remote_store(std::string_view address, const connect_options& settings);
  ~remote_store() override { close(); }

  void close() override;

  /// Waits while too many calls are in flight. A failure ends the call.
  void send(outgoing_call next);

 private:
  class connection;

  struct open_call : outgoing_call {
    admission::ticket room;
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
  const std::string node_id_ = basp::random_node_id();
  const std::chrono::milliseconds busy_wait_;
  gate gate_;
  admission admission_;
  const std::shared_ptr<admission::account> account_ = std::make_shared<admission::account>();

  std::mutex mutex_;
  std::condition_variable has_no_calls_;
  call_map calls_;
  std::uint64_t last_id_ = 0;
  std::uint64_t connections_ = 0;
  std::shared_ptr<channel> line_;  // Null until the server has greeted.
  bool is_dialling_ = false;

  transport transport_;
  std::once_flag closed_;
};

}  // namespace tablecast::detail
