#pragma once

#include "supervisor/range_map.hpp"
#include "support/tripwire.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace caf {
class actor_system;
}

namespace tablecast {

/// The actor system and the supervisor actor in it, which owns the range map, keeps one partition
/// actor for each range, and restarts any that fails.
///
/// The calls block, so they are not for scheduler threads. Those that run at the same time must
/// concern different keys.
class supervisor {
 public:
  /// `map` and `in_actors` must outlive it.
  supervisor(range_map& map, std::size_t threads, const tripwire& in_actors);

  /// Withdraws every range.
  ~supervisor();

  /// Sends the region's writes to a new actor for each span, which keeps them until `serve`.
  /// Returns when the region's earlier actors have handed all their writes to their pools and
  /// ended.
  void hold(const region& keys, std::vector<range_span> spans);

  /// Ends the generations that were serving the region, and starts these, whose spans are held.
  void serve(const region& keys, std::vector<hosted_range> ranges);

  /// Holds and serves. With no ranges, it lets accepted writes finish and takes the region off the
  /// map.
  void replace(const region& keys, std::vector<hosted_range> ranges);

  /// For spawning other actors, which must end before this object does.
  void with_system(const std::function<void(caf::actor_system&)>& spawn);

 private:
  struct runtime;
  std::unique_ptr<runtime> runtime_;
};

}  // namespace tablecast
