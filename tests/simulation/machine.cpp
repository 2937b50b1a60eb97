#include "simulation/machine.hpp"

#include "faults/load.hpp"
#include "member.hpp"
#include "simulation/disk.hpp"

#include <new>
#include <utility>

namespace tablecast::simulation {

using namespace std::chrono_literals;

machine::machine(world& around, std::string name, std::uint16_t port, options settings,
                 std::uint32_t copies)
    : world_(around),
      name_(std::move(name)),
      port_(port),
      settings_(std::move(settings)),
      copies_(copies),
      env_(make_simulated_env(around.threads, disk_)) {
  world_.sockets.assign_port(port_, name_);
  disk_.tear_writes(random_number());
  disk_.before_each_step([this] {
    if (planned_crash_ && planned_crash_->steps_left-- == 0)
      crash(std::exchange(planned_crash_, std::nullopt)->loses_power);
  });
}

std::string machine::address() const { return fmt::format("127.0.0.1:{}", port_); }

void machine::start() {
  if (process_ != nullptr || is_lost_) return;
  process_ = &world_.threads.add_process(name_);
  world_.threads.start_thread_in(*process_, [this] {
    while (true) run_node();
  });
}

void machine::run_node() {
  must_reopen_ = false;
  node_options place{name_, {"http://etcd"}, address()};
  place.allowed_directories = {world_.directory};
  place.copies = copies_;
  const auto node = capture_all<cluster_node>([&] {
    return cluster::join(world_.directory / name_, place, settings_, make_environment(),
                         [this](const node_options& /*place*/) { return world_.etcd.connect(); });
  });
  if (!node) {
    // Its last run may still have a lease.
    const bool may_pass =
        testing::is_excusable(node.error().code()) || node.error() == errc::locked;
    testing::demand(may_pass, "{} does not open: {}", name_, to_string(node.error()));
    world_.events.note("does not open: " + to_string(node.error()));
    return sleep_for(500ms);
  }

  world_.events.note("is open");
  is_open_ = true;
  while (!must_reopen_) world_.threads.wait(this, time_point::max());
  is_open_ = false;
  node->close();
  world_.events.note("has closed");
}

environment machine::make_environment() {
  environment made = world_.make_environment();
  made.file_system = env_.get();
  made.read_clocks = [this, read = made.read_clocks] {
    clock_reading now = read();
    now.wall += clock_error_;
    return now;
  };
  made.on_work = [this](actor_kind working) {
    if (doomed_actor_ != working) return;
    doomed_actor_.reset();
    throw std::bad_alloc();
  };
  return made;
}

void machine::reopen() {
  must_reopen_ = true;
  world_.threads.notify_all(this);
}

void machine::crash(bool loses_power) {
  if (process_ == nullptr) return;
  world_.events.note(name_ + (loses_power ? " loses power" : " is killed"));
  process& dead = *std::exchange(process_, nullptr);
  is_open_ = false;
  world_.sockets.abandon(dead, /*tells_peers=*/!loses_power);
  release_file_locks(dead);
  disk_.revive(loses_power);
  world_.threads.kill(dead);
}

void machine::lose_disk() {
  crash(/*loses_power=*/true);
  is_lost_ = true;
  remove_all(world_.directory / name_);
}

void machine::replace() {
  is_lost_ = false;
  start();
}

void machine::crash_after(std::size_t disk_steps, bool loses_power) {
  planned_crash_ = {disk_steps, loses_power};
}

}  // namespace tablecast::simulation
