#include "faults/host.hpp"

#include <tablecast/gateway.hpp>

#include "engine.hpp"
#include "failures.hpp"
#include "member.hpp"
#include "support/child_process.hpp"
#include "support/faulty_disk.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>

#include <thread>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// So that in a fraction of a second, all that the store does by itself happens.
options restless_options(const host_plan& plan) {
  options settings{.memory_budget = 16 << 20, .timeout = 5s, .threads = 2, .log = {}};
  if (plan.etcd.empty()) settings.pools = {{"a"}, {"b"}};
  settings.balancing = {.interval = 50ms, .split_rate = 500, .merge_after = 200ms};
  settings.upkeep = {
      .interval = 20ms, .stale_after = 1s, .sweep_interval = 100ms, .repair_after = 3s};
  return settings;
}

class local_host final : public host_in_this_process {
 public:
  explicit local_host(host_plan plan) : plan_(std::move(plan)) { disk_.tear_writes(plan_.seed); }
  ~local_host() override { close(); }

  store opened() const override {
    const std::lock_guard lock(mutex_);
    return store_.value();
  }

  void kill() override { throw std::logic_error("this host has no process of its own"); }
  void freeze(bool /*is_frozen*/) override { kill(); }

  error obey(order given, std::int64_t number) override {
    const error not_yet(errc::unavailable, "not yet");
    switch (given) {
      case order::open: return capture_all<void>([&] { open(); }).error();
      case order::close: close(); break;
      case order::crash:
      case order::cut_power:
        disk_.die();
        close();
        disk_.revive(given == order::cut_power);
        break;
      case order::fail_step: disk_.plan(faulty_disk::mishap::failure, number); break;
      case order::kill_at_step: disk_.plan(faulty_disk::mishap::kill, number); break;
      case order::reached_step: return disk_.has_plan() ? not_yet : error();
      case order::fill_disk: disk_.fill(); break;
      case order::step_clock: clock_offset_s_ = number; break;
      case order::stall_threads: stalls_ = true; break;
      case order::throw_in_actor: doomed_kind_ = number; break;
      case order::has_thrown: return doomed_kind_ != none ? not_yet : error();
      case order::mend:
        disk_.mend();
        stalls_ = false;
        doomed_kind_ = none;
    }
    return {};
  }

 private:
  static constexpr std::int64_t none = -1;

  clock_reading read_clock() {
    clock_reading now = stamp_clock::read_system_clocks();
    now.wall += std::chrono::seconds(clock_offset_s_);
    if (stalls_ && ++clock_readings_ % 61 == 0) std::this_thread::sleep_for(40ms);
    return now;
  }

  void trip(actor_kind working) {
    auto kind = static_cast<std::int64_t>(working);
    if (doomed_kind_.compare_exchange_strong(kind, none)) throw std::bad_alloc();
  }

  store open_store() {
    const environment world{disk_.env(), [this] { return read_clock(); },
                            [this](actor_kind working) { trip(working); }};
    const options settings = restless_options(plan_);
    if (plan_.etcd.empty())
      return store(std::make_shared<detail::engine>(plan_.directory, settings, world));
    node_options place{plan_.directory.filename(), {}, address_at(plan_.port), "127.0.0.2"};
    place.allowed_directories = {plan_.directory.parent_path()};
    boost::split(place.etcd, plan_.etcd, boost::is_any_of(","));
    place.tls = place.etcd_tls = tls_from(plan_.certificates);
    place.copies = plan_.certificates.empty() ? 1 : 2;
    return cluster::join(plan_.directory, place, settings, world);
  }

  void open() {
    if (is_open_) return;
    const store db = open_store();
    if (plan_.port != 0 && plan_.etcd.empty())
      listener_ = db.listen({.address = address_at(plan_.port),
                             .allowed_directories = {plan_.directory.parent_path()}})
                      .value();
    if (plan_.http_port != 0) gateway_ = gateway::start(db, {address_at(plan_.http_port)}).value();
    const std::lock_guard lock(mutex_);
    store_ = db;
    is_open_ = true;
  }

  void close() {
    if (std::exchange(is_open_, false)) opened().close();
    gateway_.reset();
    listener_.reset();
  }

  static std::string address_at(std::uint16_t port) { return fmt::format("127.0.0.1:{}", port); }

  const host_plan plan_;
  faulty_disk disk_;
  std::atomic<std::int64_t> clock_offset_s_ = 0;
  std::atomic<std::uint64_t> clock_readings_ = 0;
  std::atomic<bool> stalls_ = false;
  std::atomic<std::int64_t> doomed_kind_ = none;

  mutable std::mutex mutex_;
  std::optional<store> store_;
  bool is_open_ = false;
  std::optional<listener> listener_;
  std::optional<gateway> gateway_;
};

class remote_host final : public host {
 public:
  explicit remote_host(host_plan plan) : plan_(std::move(plan)) {}

  void kill() override { process_.reset(); }
  void freeze(bool is_frozen) override {
    is_frozen ? process_.value().freeze() : process_.value().thaw();
  }

  error obey(order given, std::int64_t number) override {
    if (!process_) {
      process_.emplace(std::vector<std::string>{
          std::getenv("TABLECAST_PLANTED_BUG") != nullptr ? HOST_PROGRAM "-planted" : HOST_PROGRAM,
          plan_.directory, std::to_string(plan_.seed), std::to_string(plan_.port),
          std::to_string(plan_.http_port), plan_.etcd, plan_.certificates});
    }
    process_->write_line(fmt::format("{} {}", static_cast<int>(given), number));
    const std::string reply = process_->read_line();
    if (reply.empty()) {
      kill();
      return {errc::closed, "the host's process has ended"};
    }
    return {static_cast<errc>(std::stoi(reply)), reply.substr(reply.find(' ') + 1)};
  }

 private:
  const host_plan plan_;
  std::optional<examples::child_process> process_;
};

}  // namespace

tls_options tls_from(const std::filesystem::path& certificates) {
  if (certificates.empty()) return {};
  return {certificates / "127.0.0.2.crt", certificates / "127.0.0.2.key",
          certificates / "authority.crt"};
}

std::unique_ptr<host_in_this_process> host_here(host_plan plan) {
  return std::make_unique<local_host>(std::move(plan));
}

std::unique_ptr<host> host_apart(host_plan plan) {
  return std::make_unique<remote_host>(std::move(plan));
}

}  // namespace tablecast::testing
