#pragma once

// Where work runs that blocks, and so must stay off the actors' threads.

#include "future.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace tablecast {

/// Thread-safe. A job must not throw.
class executor {
 public:
  virtual ~executor() = default;

  /// After `stop`, these two drop the job.
  virtual void post(std::function<void()> job) = 0;
  virtual void post_after(deadline::clock::duration delay, std::function<void()> job) = 0;

  /// Finishes the jobs that were posted, the delayed ones at once.
  virtual void stop() = 0;

  /// Calls `work` on a worker. Whoever captures by reference must wait for the outcome.
  template <class Work, class T = std::invoke_result_t<Work>>
  future<T> run(Work work) {
    const promise<T> outcome;
    post([outcome, work = std::move(work)] { outcome.set(capture_all<T>(std::ref(work))); });
    return outcome.get_future();
  }

  /// As `run` for an actor. Any other thread may block, and so calls `work` itself.
  template <class Work, class T = std::invoke_result_t<Work>>
  future<T> run_blocking(Work work) {
    return actor_context::current != nullptr ? run(std::move(work))
                                             : future<T>(capture_all<T>(std::ref(work)));
  }

  /// Calls `job` with each number below `count`, on this thread and on up to `threads - 1` workers.
  /// Rethrows the first exception.
  void for_each_index(std::size_t count, std::size_t threads,
                      const std::function<void(std::size_t)>& job);
};

/// Asio's thread pool. It gains a thread whenever all are busy, so that a job which hangs with its
/// disk holds up no other.
std::unique_ptr<executor> make_thread_pool();

/// Runs at most `width` of its jobs at a time on another executor, and starts them in order.
class job_queue final : public executor {
 public:
  /// Beyond `width_at_once`, a job gets a thread only when it has waited for a few milliseconds.
  /// That suits short jobs that seldom block, since waking a thread for each costs more than they
  /// do.
  job_queue(executor& workers, std::size_t width, std::size_t width_at_once = SIZE_MAX);

  void post(std::function<void()> job) override;
  void post_after(deadline::clock::duration delay, std::function<void()> job) override;

  /// Its jobs end with those of the other executor.
  void stop() override {}

  std::size_t waiting() const;

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace tablecast
