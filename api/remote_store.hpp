#pragma once

#include "backend.hpp"
#include "environment.hpp"
#include "gate.hpp"
#include "router.hpp"
#include "waiting_calls.hpp"

#include <memory>
#include <mutex>

namespace tablecast::detail {

/// The silence after which a node of a cluster counts as out of reach. Its pools fail over soon
/// afterwards.
inline constexpr std::chrono::seconds node_patience{2};

/// A store whose calls are sent: to one server, or to the nodes of a cluster.
class remote_store : public backend {
 public:
  /// Throws if the address or the settings are wrong.
  static std::shared_ptr<remote_store> connect(std::string_view address,
                                               const connect_options& settings,
                                               const environment& world = {});

  remote_store(std::chrono::milliseconds timeout, std::chrono::milliseconds busy_wait,
               const environment& world);
  ~remote_store() override { remote_store::close(); }

  void close() override;

  bool is_routed() const override { return router_ != nullptr; }

  /// While too many calls are in flight, it waits: on this thread if it may block, and else on a
  /// worker. A failure ends the call.
  void send(outgoing_call next, destination to, bool may_block);

  /// Never waits. For a call that somebody else has found room for.
  void pass_on(outgoing_call next, destination to);

 protected:
  cluster_map& map() { return map_; }
  void start_routing(node_links::link_factory make_link, std::string home);

  /// Waits for the writes in flight, and refuses all other calls.
  void stop_sending();

 private:
  void wait_and_send(outgoing_call next, destination to, time_point give_up);
  void find_server(std::string_view addresses, const connect_options& settings);

  const std::chrono::milliseconds busy_wait_;
  const std::function<std::unique_ptr<executor>()> make_workers_;
  std::stop_source stopping_;
  gate gate_;
  admission admission_;
  const std::shared_ptr<admission::account> account_ = std::make_shared<admission::account>();

  cluster_map map_;
  std::unique_ptr<link> server_;
  std::unique_ptr<router> router_;
  waiting_calls waiting_;
  const std::unique_ptr<executor> workers_ = make_workers_();
  job_queue line_{*workers_, 1};
  std::once_flag stopped_;
};

}  // namespace tablecast::detail
