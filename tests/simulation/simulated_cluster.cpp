#include "simulation/simulated_cluster.hpp"

#include "engine.hpp"
#include "faults/load.hpp"
#include "remote_store.hpp"
#include "simulation/disk.hpp"

#include <algorithm>
#include <utility>

namespace tablecast::simulation {
namespace {

using namespace std::chrono_literals;

/// So that in a few seconds of light load, all that the store does by itself happens.
options restless_options() {
  // The cache must never fill. What it evicts depends on RocksDB's random names for its files, and
  // decides whether a read goes to a worker.
  options settings{.memory_budget = 256 << 20, .timeout = 5s, .threads = 2, .log = {}};
  settings.balancing = {.interval = 500ms,
                        .split_rate = 200,
                        .merge_after = 2s,
                        .busy_rate = 100,
                        .move_cooldown = 2s};
  settings.upkeep = {.interval = 300ms,
                     .stale_after = 3s,
                     .sweep_interval = 2s,
                     .repair_after = 3s,
                     .repair_rate = 1 << 20};
  return settings;
}

}  // namespace

simulated_cluster::simulated_cluster(world& around) : world_(around) {
  seed_rocksdb(world_.threads);
  options settings = restless_options();
  settings.log = [&events = world_.events](const log_record& record) {
    if (record.event == "audit") return;
    std::string line = record.event + ": " + record.message;
    for (const auto& [name, value] : record.fields) {
      if (name != "node") line += fmt::format(" {}={}", name, value);
    }
    events.note(line);
  };
  // A standby that is away for a few seconds is then built anew.
  if (world_.threads.draw(2) == 0) settings.upkeep.shared_log_max = 1 << 20;
  for (const std::string& name : pools()) {
    // The default capacity is what the real disk has room for.
    settings.pools = {{.name = name, .capacity = 1 << 30}};
    nodes_
        .emplace_back(world_, name, static_cast<std::uint16_t>(nodes_.size() + 1), settings,
                      copies_)
        .start();
    await_nodes();
  }
  add_client("x", nodes_.front());
  add_client("y", nodes_.back());
}

void simulated_cluster::add_client(std::string name, const machine& first_asked) {
  scheduler& threads = world_.threads;
  process& added = threads.add_process(std::move(name));
  // The workloads' threads call it, and their deadlines must be by its clock.
  added.origin = threads.running_process().origin;
  threads.join_thread(threads.start_thread_in(added, [&] {
    const connect_options settings{.timeout = 5s, .patience = 2s};
    clients_.emplace_back(
        detail::remote_store::connect(first_asked.address(), settings, world_.make_environment()));
  }));
}

std::vector<std::string> simulated_cluster::machine_names() const {
  return {"a", "b", "c", "x", "y", world_.etcd.host().machine};
}

void simulated_cluster::await_nodes() const {
  for (const machine& each : nodes_)
    testing::demand(testing::poll_until(10ms, [&] { return each.is_open(); }), "{} does not open",
                    each.name());
}

std::unique_ptr<testing::client> simulated_cluster::connect() const {
  return testing::direct_client([this] { return db(); });
}

// A restore leaves its files as RocksDB's real threads happen to. So the store gets a simulation of
// its own, which cannot affect this one.
void simulated_cluster::with_store_in(const std::filesystem::path& other,
                                      const std::function<void(const store&)>& use) const {
  const clock_reading now = world_.make_environment().read_clocks();
  world apart(/*seed=*/0, other, /*prints_trace=*/false);
  apart.threads.run([&] {
    const testing::faulty_disk disk;
    const std::shared_ptr<rocksdb::Env> files = make_simulated_env(apart.threads, disk);
    environment around = apart.make_environment();
    around.file_system = files.get();
    around.read_clocks = [now] { return now; };
    const store copy(std::make_shared<detail::engine>(other, restless_options(), around));
    use(copy);
    copy.close();
  });
  seed_rocksdb(world_.threads);
}

}  // namespace tablecast::simulation
