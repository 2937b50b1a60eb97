#include "support/worker_pool.hpp"

#include <atomic>
#include <exception>
#include <latch>
#include <memory>
#include <system_error>
#include <utility>

namespace tablecast {
namespace {

constexpr std::size_t queued_jobs_max = 4096;

/// Outlives `for_each_index` if a helper starts too late to find anything left to do.
class shared_loop {
 public:
  shared_loop(std::size_t count, const std::function<void(std::size_t)>& job)
      : count_(count), job_(job), unfinished_(static_cast<std::ptrdiff_t>(count)) {}

  void help() {
    for (std::size_t index = next_++; index < count_; index = next_++) {
      try {
        if (!failed_) job_(index);
      } catch (...) {
        if (!failed_.exchange(true)) thrown_ = std::current_exception();
      }
      unfinished_.count_down();
    }
  }

  void finish() {
    help();
    unfinished_.wait();
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  const std::size_t count_;
  const std::function<void(std::size_t)>& job_;
  std::atomic<std::size_t> next_ = 0;
  std::latch unfinished_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr thrown_;
};

}  // namespace

bool worker_pool::post(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    if (stopping_ || jobs_.size() >= queued_jobs_max) return false;
    if (jobs_.size() >= idle_threads_ && threads_.size() < threads_max_) {
      try {
        threads_.emplace_back([this] { run(); });
      } catch (const std::system_error& /*no_more_threads*/) {
        if (threads_.empty()) return false;
      }
    }
    jobs_.push_back(std::move(job));
  }
  wake_.notify_one();
  return true;
}

void worker_pool::for_each_index(std::size_t count, const std::function<void(std::size_t)>& job) {
  if (count == 1) return job(0);
  const auto loop = std::make_shared<shared_loop>(count, job);
  for (std::size_t threads = 1; threads < std::min(count, threads_max_); ++threads) {
    if (!post([loop] { loop->help(); })) break;
  }
  loop->finish();
}

void worker_pool::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  std::vector<std::thread> threads = std::exchange(threads_, {});
  lock.unlock();
  wake_.notify_all();
  for (auto& thread : threads) thread.join();
}

void worker_pool::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    wake_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    --idle_threads_;
    if (jobs_.empty()) return;
    auto job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
  }
}

}  // namespace tablecast
