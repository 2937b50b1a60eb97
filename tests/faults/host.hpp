#pragma once

#include <tablecast/store.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace tablecast::testing {

struct host_plan {
  std::filesystem::path directory;  ///< A node is named as its directory.
  std::uint64_t seed = 0;

  // What it serves, at 127.0.0.1, if anything. A node is known to the others as 127.0.0.2.
  std::uint16_t port = 0;
  std::uint16_t http_port = 0;
  std::string etcd{};  ///< Its URLs, with commas between.
  /// From make-certificates.sh. With them, a node uses mutual TLS, and each pool has two copies.
  std::filesystem::path certificates{};
};

enum class order : std::uint8_t {
  open,  ///< Does nothing if the store is open.
  close,
  crash,           ///< Ends the store as the death of its process would.
  cut_power,       ///< Also loses what was not synced.
  fail_step,       ///< Fails the disk's step after so many more.
  kill_at_step,    ///< Sends the process SIGKILL there instead.
  reached_step,    ///< Fails while that step is still to come.
  fill_disk,       ///< Until `mend`.
  step_clock,      ///< To so many seconds from the right time.
  stall_threads,   ///< Has threads that read the clock pause now and then, until `mend`.
  throw_in_actor,  ///< The next actor of that `actor_kind` to do some work throws.
  has_thrown,      ///< Fails until it has.
  mend,
};

/// A store and what serves it, on a disk and a clock that take orders. One thread gives the orders.
class host {
 public:
  virtual ~host() = default;

  /// The store may be closed.
  virtual error obey(order given, std::int64_t number = 0) = 0;

  /// For a host with a process of its own: SIGKILL. `open` starts it again.
  virtual void kill() = 0;

  /// The same for SIGSTOP and SIGCONT.
  virtual void freeze(bool is_frozen) = 0;
};

class host_in_this_process : public host {
 public:
  /// The one that it opened last. Any thread may ask.
  virtual store opened() const = 0;
};

/// For a node, a client or etcd.
tls_options tls_from(const std::filesystem::path& certificates);

std::unique_ptr<host_in_this_process> host_here(host_plan plan);

/// Runs the program test-host, or test-host-planted if a bug is switched on.
std::unique_ptr<host> host_apart(host_plan plan);

}  // namespace tablecast::testing
