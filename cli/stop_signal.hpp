#pragma once

namespace tablecast::cli {

/// Turns the first SIGINT or SIGTERM into a request to stop. A second ends the program at once.
///
/// Make it before the store is opened, and use it on that thread: the store's threads then inherit
/// a mask that keeps the signals from interrupting them.
class stop_signal {
 public:
  stop_signal();

  bool has_arrived();
  void wait();

 private:
  void unblock();

  bool is_blocked_ = true;
};

}  // namespace tablecast::cli
