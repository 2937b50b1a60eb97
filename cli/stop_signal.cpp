#include "stop_signal.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>
#include <utility>

namespace tablecast::cli {
namespace {

std::atomic<bool> is_stop_requested = false;

void request_stop(int /*signal*/) {
  is_stop_requested = true;
  for (const int each : {SIGINT, SIGTERM}) static_cast<void>(std::signal(each, SIG_DFL));
}

/// Returns the mask as it was.
sigset_t change_mask(int how) {
  sigset_t both;
  sigemptyset(&both);
  for (const int each : {SIGINT, SIGTERM}) sigaddset(&both, each);
  sigset_t before;
  pthread_sigmask(how, &both, &before);
  return before;
}

}  // namespace

stop_signal::stop_signal() {
  change_mask(SIG_BLOCK);
  for (const int each : {SIGINT, SIGTERM}) static_cast<void>(std::signal(each, request_stop));
}

bool stop_signal::has_arrived() {
  unblock();
  return is_stop_requested;
}

void stop_signal::wait() {
  unblock();
  // Blocked between the test and the wait, or a signal could slip in and be missed.
  const sigset_t open = change_mask(SIG_BLOCK);
  while (!is_stop_requested) sigsuspend(&open);  // NOLINT(concurrency-mt-unsafe): safe on Linux.
  change_mask(SIG_UNBLOCK);
}

void stop_signal::unblock() {
  if (std::exchange(is_blocked_, false)) change_mask(SIG_UNBLOCK);
}

}  // namespace tablecast::cli
