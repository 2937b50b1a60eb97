#pragma once

#include "simulation/scheduler.hpp"

#include <set>
#include <string>
#include <utility>

namespace tablecast::simulation {

/// The state of the paths between machines. Each has one direction, and a fault may set it more
/// than once.
class network {
 public:
  using path = std::pair<std::string, std::string>;

  enum class trouble : std::uint8_t {
    cut,    ///< What is sent waits, as TCP would send it again.
    slow,   ///< It takes up to a second.
    lossy,  ///< Now and then, a connection breaks or a call to etcd is lost.
  };

  explicit network(scheduler& threads) : threads_(threads) {}

  void add(trouble kind, const path& on) { troubles_.emplace(kind, on); }
  void remove(trouble kind, const path& on) {
    troubles_.erase(troubles_.find({kind, on}));
    threads_.notify_all(this);
  }

  bool is_cut(const path& on) const { return has(trouble::cut, on); }

  /// These two decide for one message.
  bool loses(const path& on) const { return has(trouble::lossy, on) && threads_.draw(8) == 0; }
  duration latency(const path& on) const {
    using namespace std::chrono_literals;
    const duration slow = threads_.draw(4) == 0 ? 1s : 50ms;
    return 50us + threads_.draw(has(trouble::slow, on) ? slow : 400us);
  }

  /// False if the path is still cut at that time.
  bool wait_until_whole(const path& on, time_point until) const {
    while (is_cut(on) && steady_now() < until) threads_.wait(this, until);
    return !is_cut(on);
  }

 private:
  bool has(trouble kind, const path& on) const {
    return !troubles_.empty() && troubles_.contains({kind, on});
  }

  scheduler& threads_;
  std::multiset<std::pair<trouble, path>> troubles_;
};

}  // namespace tablecast::simulation
