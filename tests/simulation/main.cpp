// test-simulation SEED [--trace]
// Runs one simulated cluster. The last line is its summary, or else the breach that it has found.
//
// A node that crashes is never destroyed. So each seed has a process to itself, which ends without
// destroying anything.

#include "faults/trial.hpp"
#include "simulation/call_stack.hpp"
#include "simulation/coroutine_waits.hpp"
#include "simulation/disasters.hpp"
#include "simulation/nemesis.hpp"
#include "support/scratch_directory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>

namespace tablecast::simulation {
namespace {

using namespace std::chrono_literals;

constexpr int cycles = 4;
constexpr auto faults_last = 10s;

/// A cycle that takes this much virtual time hangs.
constexpr auto cycle_max = 4min;

/// One that takes this many real seconds spins, or waits for a mutex that a waiting thread holds.
constexpr unsigned real_seconds_max = 120;

class seed_run {
 public:
  seed_run(std::uint64_t seed, bool prints_trace)
      : seed_(seed), world_(seed, scratch_.path(), prints_trace) {}

  void run() {
    world_.threads.run([&] {
      const thread watchdog([&] { watch_for_a_hang(); });
      run_cycles();
    });
  }

  [[noreturn]] void fail(std::string_view finding) {
    fmt::print("{}{}", world_.threads.describe_waits(), describe_coroutine_waits());
    exit_with(EXIT_FAILURE, fmt::format("breach in cycle {} of seed {}, at {} ms: {}", cycle_,
                                        seed_, world_.threads.elapsed() / 1ms, finding));
  }

 private:
  void run_cycles() {
    simulated_cluster site(world_);
    testing::trial work(site, seed_);
    nemesis faults(world_, site);
    disasters losses(world_, site);
    const int slowdown = 15 << world_.threads.draw(3);
    std::uint64_t steps = 0;
    for (cycle_ = 0; cycle_ < cycles; ++cycle_) {
      cycle_began_ = world_.threads.elapsed();
      ::alarm(real_seconds_max);
      steps += work.run_cycle({.seed = random_number(), .slowdown = slowdown},
                              [&](testing::load& /*traffic*/) {
                                losses.strike([&] { faults.strike_for(faults_last); });
                                site.await_nodes();
                              });
      work.demand_administration();
    }

    std::uint64_t total = 0;
    std::string kinds;
    std::map<std::string_view, std::uint64_t> counts = faults.faults();
    counts.insert(losses.counts().begin(), losses.counts().end());
    for (const auto& [kind, count] : counts) {
      total += count;
      kinds += fmt::format(" {}={}", kind, count);
    }
    exit_with(EXIT_SUCCESS, fmt::format("seed={} trace={:016x} seconds={} steps={} faults={}{}",
                                        seed_, world_.threads.digest(),
                                        world_.threads.elapsed() / 1s, steps, total, kinds));
  }

  void watch_for_a_hang() {
    while (world_.threads.elapsed() < cycle_began_ + cycle_max) sleep_for(1s);
    fail("the cycle hangs");
  }

  [[noreturn]] void exit_with(int status, const std::string& last_line) const {
    fmt::print("{}\n", last_line);
    if (std::fflush(stdout) != 0) status = EXIT_FAILURE;
    remove_all(scratch_.path());
    std::_Exit(status);
  }

  const std::uint64_t seed_;
  const examples::scratch_directory scratch_{"/dev/shm"};
  world world_;
  int cycle_ = 0;
  duration cycle_began_{};
};

seed_run* running = nullptr;

/// Nothing catches a breach, so it arrives here with every thread still where it was.
[[noreturn]] void report_exception() {
  try {
    if (std::current_exception()) throw;
    running->fail("std::terminate was called in " + describe_call_stack());
  } catch (const std::exception& thrown) {
    running->fail(thrown.what());
  }
}

/// It is not safe in a signal's handler, but nothing is lost if it fails.
void report_signal(int number) {
  static_cast<void>(std::signal(number, SIG_DFL));
  ::alarm(5);
  running->fail(fmt::format("signal {} in {}", number, describe_call_stack()));
}

/// The store sizes its caches by the limit, and the files of crashed nodes stay open.
void fix_open_files_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 4096;
  testing::demand(::setrlimit(RLIMIT_NOFILE, &limit) == 0, "cannot set the limit of open files");
}

}  // namespace
}  // namespace tablecast::simulation

int main(int argc, char** argv) {
  using namespace tablecast::simulation;
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() < 2 || (words.size() > 2 && words[2] != "--trace")) {
    fmt::print(stderr, "usage: test-simulation SEED [--trace]\n");
    return 2;
  }
  fix_open_files_limit();
  seed_run whole(std::stoull(words[1]), words.size() > 2);
  running = &whole;
  std::set_terminate(report_exception);
  for (const int number : {SIGALRM, SIGSEGV, SIGABRT})
    static_cast<void>(std::signal(number, report_signal));
  ::alarm(real_seconds_max);
  whole.run();
}
