#pragma once

#include "network/cluster_map.hpp"
#include "network/link.hpp"

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

namespace tablecast::detail {

/// A link to each node of a cluster, made when it is first needed. Thread-safe.
class node_links {
 public:
  using clock = std::chrono::steady_clock;
  using link_factory = std::function<std::shared_ptr<link>(const node_card&)>;

  node_links(cluster_map& map, link_factory make_link)
      : map_(map), make_link_(std::move(make_link)) {}
  ~node_links() { close(); }

  const cluster_map& map() const { return map_; }

  /// As `link::send`. A node that is not on the map counts as `errc::moved`.
  void send(const std::string& node, outgoing_call next);

  /// Starts to mend the map, after that node has refused a call or could not be reached.
  void ask_around(const std::string& node, errc refusal, bool asks_everybody);

  /// Whether some node has told its layout within the last moment.
  bool is_map_fresh() const;

  void close();

 private:
  std::shared_ptr<link> link_to(const std::string& node);
  void ask(const std::string& node);

  cluster_map& map_;
  const link_factory make_link_;
  std::atomic<clock::time_point> told_at_{};

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<link>> links_;  // Name, address.
  std::set<std::string> asked_;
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

  /// What a caller is told once it is time to give up.
  static error final_form(const error& refusal);

 private:
  bool awaits_supervisor_;
  std::chrono::milliseconds waited_{};
};

}  // namespace tablecast::detail
