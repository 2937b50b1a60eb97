#pragma once

#include <tablecast/call.hpp>

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace tablecast::detail {

/// Has one process's updates of a contended entity take turns. Otherwise all would read the same
/// version, and all but one would fail. It is only for speed, so a waiter may go on without its
/// turn. Thread-safe.
class update_queue {
  using waiter = std::shared_ptr<call_returning<void>>;

  struct line {
    std::list<waiter> waiters;  ///< The first has the turn.
    std::uint64_t turns_ended = 0;
  };
  using line_map = std::map<std::string, line>;

 public:
  /// It leaves the line when it is destroyed.
  class place {
   public:
    place(update_queue& queue, line_map::iterator entry);
    ~place();

    place(const place&) = delete;
    place& operator=(const place&) = delete;

    /// Finishes `woken` once it is its turn.
    void wait(waiter woken);

    /// Whether any turn has ended since `wait`.
    bool has_moved() const;

   private:
    update_queue& queue_;
    const line_map::iterator entry_;
    const std::list<waiter>::iterator own_;
    std::uint64_t turns_seen_ = 0;
  };

  bool is_idle() const { return places_ == 0; }

  /// Null if the entity has no line, unless `may_start_line`.
  std::unique_ptr<place> join(const std::string& entity, bool may_start_line);

 private:
  std::mutex mutex_;
  line_map lines_;
  std::atomic<std::size_t> places_ = 0;
};

}  // namespace tablecast::detail
