// Asio is slow to compile, so it has this file to itself.

#include "executor.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

constexpr std::size_t threads_max = 1024;

class thread_pool final : public executor {
 public:
  ~thread_pool() override { thread_pool::stop(); }

  void post(std::function<void()> job) override {
    const std::lock_guard lock(mutex_);
    if (has_stopped_) return;
    // While a timer runs, one thread must be left to hear it.
    if (++unfinished_ + (timers_.empty() ? 0 : 1) > threads_.size()) add_thread();
    boost::asio::post(pool_, [this, job = std::move(job)]() mutable {
      std::exchange(job, nullptr)();
      if (--unfinished_ == 0 && is_stopping_) notify_idle();
    });
  }

  void post_after(deadline::clock::duration delay, std::function<void()> job) override {
    const std::lock_guard lock(mutex_);
    if (has_stopped_) return;
    if (unfinished_ >= threads_.size()) add_thread();
    const auto timer = timers_.emplace(timers_.end(), pool_, is_stopping_ ? 0 * delay : delay);
    timer->async_wait([this, timer, job = std::move(job)](auto /*cancelled*/) mutable {
      post(std::move(job));
      const std::lock_guard erasing(mutex_);
      timers_.erase(timer);
      idle_.notify_one();
    });
  }

  void stop() override {
    std::unique_lock lock(mutex_);
    if (is_stopping_.exchange(true)) return;
    for (boost::asio::steady_timer& each : timers_) each.cancel();
    // A job may post another, so the threads are let go only once there is none.
    idle_.wait(lock, [&] { return unfinished_ == 0 && timers_.empty(); });
    has_stopped_ = true;
    lock.unlock();
    pool_.stop();
    for (std::thread& each : threads_) each.join();
  }

 private:
  void notify_idle() {
    const std::lock_guard lock(mutex_);
    idle_.notify_one();
  }

  void add_thread() try {
    if (threads_.size() < threads_max) threads_.emplace_back([this] { pool_.attach(); });
  } catch (const std::system_error& /*no_more_threads*/) {
    // The job then waits for one of those that there are.
    if (threads_.empty()) throw;
  }

  boost::asio::thread_pool pool_{0};
  std::atomic<std::size_t> unfinished_ = 0;
  std::mutex mutex_;
  std::vector<std::thread> threads_;
  std::list<boost::asio::steady_timer> timers_;
  std::condition_variable idle_;
  std::atomic<bool> is_stopping_ = false;
  bool has_stopped_ = false;
};

}  // namespace

std::unique_ptr<executor> make_thread_pool() { return std::make_unique<thread_pool>(); }

}  // namespace tablecast
