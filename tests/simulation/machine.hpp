#pragma once

#include <tablecast/options.hpp>

#include "simulation/world.hpp"
#include "support/faulty_disk.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace tablecast::simulation {

/// A simulated machine, with its disk and its clock, that runs one node.
class machine {
 public:
  machine(world& around, std::string name, std::uint16_t port, options settings,
          std::uint32_t copies);

  const std::string& name() const { return name_; }
  std::string address() const;

  /// Null while it is down.
  process* running() const { return process_; }
  bool is_open() const { return is_open_; }

  /// Starts the process unless it runs. That tries to open the node for as long as a fault excuses
  /// its failures.
  void start();

  /// Has the process close the node, and open it again.
  void reopen();

  /// Does nothing if it is down.
  void crash(bool loses_power);

  /// It loses power, and all its files. It does not start until it is replaced.
  void lose_disk();
  void replace();

  /// It crashes in the middle of its work, after so many more appends and syncs.
  void crash_after(std::size_t disk_steps, bool loses_power);

  /// The next actor of this kind to do some work throws.
  void throw_in(actor_kind kind) { doomed_actor_ = kind; }

  /// Takes back a crash or an exception that has not come. Returns whether there was one.
  bool cancel_crash() { return std::exchange(planned_crash_, std::nullopt).has_value(); }
  bool cancel_exception() { return std::exchange(doomed_actor_, std::nullopt).has_value(); }

  void step_clock(ticks by) { clock_error_ += by; }

 private:
  struct crash_plan {
    std::size_t steps_left;
    bool loses_power;
  };

  void run_node();
  environment make_environment();

  world& world_;
  const std::string name_;
  const std::uint16_t port_;
  const options settings_;
  const std::uint32_t copies_;
  testing::faulty_disk disk_;
  const std::shared_ptr<rocksdb::Env> env_;
  ticks clock_error_{};

  process* process_ = nullptr;
  bool is_lost_ = false;
  bool is_open_ = false;
  bool must_reopen_ = false;
  std::optional<crash_plan> planned_crash_;
  std::optional<actor_kind> doomed_actor_;
};

}  // namespace tablecast::simulation
