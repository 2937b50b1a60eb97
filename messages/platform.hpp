#pragma once

// The store's only way to the monotonic clock, to threads and to random numbers. A simulation takes
// all of them over, and so runs the store on one thread, in the same way for the same seed.

#include <tablecast/condition.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <thread>

namespace tablecast {

using detail::condition;
using detail::steady_now;
using time_point = deadline::clock::time_point;

/// What stands in for the operating system while `simulator::current` is set.
class simulator {
 public:
  virtual ~simulator() = default;

  virtual time_point now() const = 0;
  virtual std::uint64_t random_number() = 0;

  /// Lets the other threads run until `notify_all` is called with this address, or until that time.
  virtual void wait(const void* address, time_point until) = 0;
  virtual void notify_all(const void* address) = 0;

  /// Returns the new thread's number, which is not 0.
  virtual std::uint64_t start_thread(std::function<void()> run) = 0;
  virtual void join_thread(std::uint64_t number) = 0;
  virtual std::uint64_t running_thread() const = 0;

  static inline thread_local simulator* current = nullptr;
};

/// As `std::thread`, but one that is destroyed unjoined is left to run.
class thread {
 public:
  explicit thread(std::function<void()> run);
  ~thread();
  thread(const thread&) = delete;
  thread& operator=(const thread&) = delete;

  bool is_current() const;
  void join();

 private:
  std::thread real_;
  std::thread::id real_id_;
  std::uint64_t simulated_ = 0;
};

void sleep_for(deadline::clock::duration pause);

/// Unpredictable, and never 0.
std::uint64_t random_number();

/// The process's soft limit. It is read each time, since the host or `prlimit` can change it.
std::size_t open_files_limit();

}  // namespace tablecast
