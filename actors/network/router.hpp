#pragma once

#include "network/destination.hpp"
#include "network/node_links.hpp"

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>

namespace tablecast::detail {

/// Sends each call of the API straight to the node that carries it out, and again if the map was
/// stale. A partition's writes keep their order. Thread-safe.
class router {
 public:
  /// `home` gets the calls that any node can carry out, for as long as it answers.
  router(cluster_map& map, node_links::link_factory make_link, std::string home);
  ~router() { close(); }

  /// Never waits.
  void send(outgoing_call next, destination to);

  /// Waits for the writes that have been sent, and ends all other calls.
  void close();

 private:
  using clock = node_links::clock;

  /// The writes to one partition that have yet to end, or one call of another kind. While any is in
  /// flight, the later ones follow it to the same node. Once one is turned away, they all wait.
  struct stream {
    destination to;
    bool is_write = false;
    retry_pace pace{to.runs_on == venue::supervisor};

    std::map<std::uint64_t, outgoing_call> calls{};
    std::size_t in_flight = 0;
    std::uint64_t last_ended = 0;
    std::string node{};
    error refusal{};
    std::set<std::string> tried{};
  };
  using stream_ptr = std::shared_ptr<stream>;

  void on_reply(const stream_ptr& line, std::uint64_t number, const result<std::string>& reply);
  void send_again(const stream_ptr& line, bool gives_up);
  void run_later(clock::duration pause, std::function<void()> job);
  void run();

  // These need the lock.
  void transmit(const stream_ptr& line, std::uint64_t number);
  void move_on(const stream_ptr& line);
  std::string choose_node(stream& line);
  std::optional<std::string> owner_for(const stream& line) const;

  node_links links_;

  std::mutex mutex_;
  std::string home_;
  std::uint64_t last_number_ = 0;
  std::unordered_map<std::string, stream_ptr> write_streams_;

  std::mutex jobs_mutex_;
  std::condition_variable wake_;
  std::multimap<clock::time_point, std::function<void()>> jobs_;
  bool is_stopping_ = false;
  std::thread thread_{[this] { run(); }};
  std::once_flag closed_;
};

}  // namespace tablecast::detail
