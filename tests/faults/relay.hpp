#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <thread>

namespace tablecast::testing {

/// Passes the connections to a port of 127.0.0.2 on to the same port of 127.0.0.1. Thread-safe.
class relay {
 public:
  enum class condition : std::uint8_t {
    sound,
    frozen,  ///< Connections stay open, and their bytes wait.
    cut,     ///< Connections end, new ones too.
  };

  explicit relay(std::uint16_t port);
  ~relay();

  void become(condition next);

 private:
  class connection;

  void accept_all();
  void pass_on(int from, int to);

  const std::uint16_t port_;
  const int door_;
  std::mutex mutex_;
  std::condition_variable changed_;
  condition now_ = condition::sound;
  std::list<connection> connections_;
  std::thread acceptor_;
};

}  // namespace tablecast::testing
