#pragma once

#include "future.hpp"
#include "link.hpp"
#include "protocol/cluster_map.hpp"

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

namespace tablecast {

/// A link to each node of a cluster, made when it is first needed. Thread-safe.
class node_links {
 public:
  using link_factory = std::function<std::shared_ptr<detail::link>(const node_descriptor&)>;

  /// The node `unasked` is never asked for its map.
  node_links(cluster_map& map, link_factory make_link, std::string unasked = {})
      : map_(map), make_link_(std::move(make_link)), unasked_(std::move(unasked)) {}
  ~node_links() { close(); }

  const cluster_map& map() const { return map_; }

  /// As `link::send`. A node that is not on the map counts as `errc::moved`.
  void send(const std::string& node, detail::outgoing_call next);

  /// Starts to mend the map, after that node has refused a call or could not be reached.
  void ask_around(const std::string& node, errc refusal, bool asks_everybody);

  /// Ends once every node has told its map, or has failed to.
  future<void> refresh_map();

  /// The same for one node. It is not asked again while its answer is awaited.
  future<void> refresh_map_from(const std::string& node);

  /// The same, for a caller that does not wait.
  void ask(const std::string& node) { std::ignore = refresh_map_from(node); }

  /// The time since some node last told its map.
  time_point::duration map_age() const { return steady_now() - told_at_.load(); }

  void close();

 private:
  std::shared_ptr<detail::link> link_to(const std::string& node);
  future<void> fetch_map(const std::string& node);

  cluster_map& map_;
  const link_factory make_link_;
  const std::string unasked_;
  std::atomic<time_point> told_at_{};

  std::mutex mutex_;
  /// By name and address.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<detail::link>> links_;
  std::map<std::string, notifier> asked_;
  bool is_closed_ = false;
};

/// How long a call goes on being sent again while it is refused as `errc::moved`, or its node
/// cannot be reached.
class retry_pace {
 public:
  explicit retry_pace(bool awaits_supervisor) : awaits_supervisor_(awaits_supervisor) {}

  /// Asks around, and returns the pause before the next try. Empty if it is time to give up.
  std::optional<std::chrono::milliseconds> after(node_links& links, const std::string& node,
                                                 errc refusal);
  void reset() { waited_ = {}; }

  /// For a call that no other node could carry out, and so need not wait for a failover.
  void expect_no_failover() { awaits_failover_ = false; }

  /// What a caller is told once it is time to give up.
  static error final_form(const error& refusal);

 private:
  bool awaits_supervisor_;
  bool awaits_failover_ = true;
  std::chrono::milliseconds waited_{};
  time_point began_{};
};

}  // namespace tablecast
