#include "executor.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

namespace tablecast {
namespace {

/// Outlives `for_each_index` if a helper starts too late to find anything left to do.
class shared_loop {
 public:
  shared_loop(std::size_t count, const std::function<void(std::size_t)>& job)
      : count_(count), job_(job), unfinished_(count) {}

  void help() {
    for (std::size_t index = next_++; index < count_; index = next_++) {
      try {
        if (!failed_) job_(index);
      } catch (...) {
        if (!failed_.exchange(true)) thrown_ = std::current_exception();
      }
      if (--unfinished_ == 0) finished_.set({});
    }
  }

  void finish() {
    help();
    finished_.get_future().get();
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  const std::size_t count_;
  const std::function<void(std::size_t)>& job_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> unfinished_;
  promise<void> finished_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr thrown_;
};

}  // namespace

void executor::for_each_index(std::size_t count, std::size_t threads,
                              const std::function<void(std::size_t)>& job) {
  if (count == 0) return;
  if (count == 1) return job(0);
  const auto loop = std::make_shared<shared_loop>(count, job);
  for (std::size_t i = 1; i < std::min(count, threads); ++i) post([loop] { loop->help(); });
  loop->finish();
}

struct job_queue::state : std::enable_shared_from_this<state> {
  state(executor& given_workers, std::size_t given_width, std::size_t given_width_at_once)
      : workers(given_workers), width(given_width), width_at_once(given_width_at_once) {}

  void post(std::function<void()> job) {
    std::unique_lock lock(mutex);
    if (running < width_at_once) {
      ++running;
      lock.unlock();
      return start_runner(std::move(job));
    }
    jobs.push_back(std::move(job));
    if (width > width_at_once && !std::exchange(is_watched, true)) watch(std::move(lock));
  }

  void start_runner(std::function<void()> job) {
    workers.post([self = shared_from_this(), job = std::move(job)]() mutable {
      for (; job; job = self->take_next()) std::exchange(job, nullptr)();
    });
  }

  std::function<void()> take_next() {
    const std::lock_guard lock(mutex);
    if (jobs.empty()) {
      --running;
      return nullptr;
    }
    auto next = std::move(jobs.front());
    jobs.pop_front();
    ++taken;
    return next;
  }

  /// Looks again in a moment at the jobs that are waiting now.
  void watch(std::unique_lock<std::mutex> lock) {
    const std::uint64_t last = taken + jobs.size();
    lock.unlock();
    workers.post_after(std::chrono::milliseconds(5),
                       [self = shared_from_this(), last] { self->widen_for(last); });
  }

  void widen_for(std::uint64_t last) {
    std::unique_lock lock(mutex);
    std::vector<std::function<void()>> started;
    for (; taken < last && running < width; ++taken, ++running, jobs.pop_front())
      started.push_back(std::move(jobs.front()));
    // At full width, a runner that is done takes the next job itself.
    is_watched = !jobs.empty() && running < width;
    is_watched ? watch(std::move(lock)) : lock.unlock();
    for (std::function<void()>& each : started) start_runner(std::move(each));
  }

  executor& workers;
  const std::size_t width;
  const std::size_t width_at_once;
  std::mutex mutex;
  std::size_t running = 0;
  std::deque<std::function<void()>> jobs;
  std::uint64_t taken = 0;  ///< How many have left `jobs`.
  bool is_watched = false;
};

job_queue::job_queue(executor& workers, std::size_t width, std::size_t width_at_once)
    : state_(std::make_shared<state>(workers, width, std::min(width, width_at_once))) {}

void job_queue::post(std::function<void()> job) { state_->post(std::move(job)); }

void job_queue::post_after(deadline::clock::duration delay, std::function<void()> job) {
  state_->workers.post_after(delay, [queue = state_, job = std::move(job)] { queue->post(job); });
}

std::size_t job_queue::waiting() const {
  const std::lock_guard lock(state_->mutex);
  return state_->jobs.size();
}

}  // namespace tablecast
