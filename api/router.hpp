#pragma once

#include "destination.hpp"
#include "executor.hpp"
#include "protocol/node_links.hpp"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>

namespace tablecast::detail {

/// Sends each call of the API straight to the node that carries it out, and again if the map was
/// stale or the node has failed. A write that may have arrived is sent again only with a
/// `write_id` or a request id. A partition's writes keep their order. Thread-safe.
class router {
 public:
  /// `home` gets the calls that any node can carry out, for as long as it answers.
  router(cluster_map& map, node_links::link_factory make_link, std::string home,
         std::unique_ptr<executor> workers);
  ~router() { close(); }

  /// Never waits.
  void send(outgoing_call next, destination to);

  /// Waits for the writes that have been sent, and ends all other calls.
  void close();

 private:
  struct open_call : outgoing_call {
    std::optional<write_id> id{};  ///< Only for a replicated pool.
    time_point identified_at{};
    error doubt{};  ///< Why a try has had an unknown outcome, if one has.
  };

  /// The writes to one partition that have yet to end, or one call of another kind. While any is in
  /// flight, the later ones follow it to the same node. Once one is turned away, they all wait.
  struct stream {
    destination to;
    bool is_write = false;
    retry_pace pace{to.runs_on == call_target::supervisor};

    std::map<std::uint64_t, open_call> calls{};
    std::size_t in_flight = 0;
    std::uint64_t last_ended = 0;
    std::string node{};
    std::optional<pool_id> replicated_pool{};  ///< That the node was thought to have it in.
    bool has_been_read_again = false;
    error refusal{};
    error reason{};  ///< Why a node refused a search. It tells more than that the next is down.
    std::set<std::string> tried{};
  };
  using stream_ptr = std::shared_ptr<stream>;

  void on_reply(const stream_ptr& line, std::uint64_t number, const result<std::string>& reply);
  void send_again(const stream_ptr& line, bool gives_up);

  // These need the lock.
  void await_map(const stream_ptr& line);
  void transmit(const stream_ptr& line, std::uint64_t number);
  void move_on(const stream_ptr& line);
  std::string choose_node(stream& line);
  std::optional<std::string> owner_for(const stream& line) const;
  std::optional<cluster_map::entry> range_for(const stream& line) const;
  void identify(open_call& next, std::optional<pool_id> pool);
  bool may_pass(stream& line, const open_call& tried, const error& failure, bool is_reply) const;
  bool may_send_again(const stream& line, std::uint64_t number) const;
  open_call take_call(stream& line, std::uint64_t number);

  node_links links_;

  std::mutex mutex_;
  std::string home_;
  std::uint64_t last_number_ = 0;
  const std::uint64_t client_ = random_number();
  std::uint32_t slots_ = 0;
  std::vector<std::uint32_t> free_slots_;
  std::unordered_map<std::string, stream_ptr> write_streams_;

  const std::unique_ptr<executor> workers_;
  job_queue later_{*workers_, 1};
};

}  // namespace tablecast::detail
