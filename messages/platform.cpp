#include "platform.hpp"

#include <sys/resource.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

namespace tablecast {

time_point detail::steady_now() {
  return simulator::current != nullptr ? simulator::current->now() : deadline::clock::now();
}

void condition::notify_one() {
  simulator::current != nullptr ? simulator::current->notify_all(this) : real_.notify_one();
}

void condition::notify_all() {
  simulator::current != nullptr ? simulator::current->notify_all(this) : real_.notify_all();
}

void condition::wait_until(lock& held, time_point until) {
  if (simulator::current != nullptr) {
    held.unlock();
    simulator::current->wait(this, until);
    held.lock();
  } else if (until == time_point::max()) {
    real_.wait(held);
  } else {
    real_.wait_until(held, until);
  }
}

thread::thread(std::function<void()> run) {
  if (simulator::current != nullptr) {
    simulated_ = simulator::current->start_thread(std::move(run));
  } else {
    real_ = std::thread(std::move(run));
    real_id_ = real_.get_id();
  }
}

thread::~thread() {
  if (real_.joinable()) real_.detach();
}

bool thread::is_current() const {
  return simulated_ != 0 ? simulator::current->running_thread() == simulated_
                         : std::this_thread::get_id() == real_id_;
}

void thread::join() {
  simulated_ != 0 ? simulator::current->join_thread(simulated_) : real_.join();
}

void sleep_for(deadline::clock::duration pause) {
  if (simulator::current == nullptr) return std::this_thread::sleep_for(pause);
  simulator::current->wait(nullptr, steady_now() + pause);
}

std::uint64_t random_number() {
  if (simulator::current != nullptr) return simulator::current->random_number();
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(1)(entropy);
}

std::size_t open_files_limit() {
  rlimit open_files{};
  if (::getrlimit(RLIMIT_NOFILE, &open_files) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot read the limit of open files");
  return open_files.rlim_cur;
}

}  // namespace tablecast
