// The time from the first write of a new hot spot until its range has been split, with the default
// options. The rate is that of the load, in entities.

#include <tablecast/store.hpp>

#include "dataset.hpp"
#include "support/background_load.hpp"
#include "support/example.hpp"
#include "workloads.hpp"

#include <atomic>
#include <thread>

namespace tablecast::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t repeats_in_full = 10;
constexpr std::size_t hot_writers = 4;
constexpr std::size_t transaction_size = 50;
constexpr std::size_t hot_partitions = 50;

std::vector<transaction> make_transactions() {
  const std::vector<entity> entities =
      make_entities(hot_partitions * transaction_size, transaction_size);
  std::vector<transaction> groups(hot_partitions);
  for (std::size_t i = 0; i < entities.size(); ++i)
    groups[i / transaction_size].insert_or_replace(entities[i]);
  return groups;
}

std::vector<system_result> time_splits(const trial& given) {
  const std::vector<transaction> groups = make_transactions();
  const std::size_t repeats = given.scaled(repeats_in_full);
  std::atomic<std::size_t> commits = 0;
  std::vector<std::chrono::nanoseconds> delays;
  std::chrono::duration<double> loaded{};
  for (std::size_t i = 0; i < repeats; ++i) {
    const store opened = store::open(given.directory / std::to_string(i)).value();
    const table target = opened.create_table("bench").value();
    // Each repeat starts at another moment of the supervisor's interval.
    std::this_thread::sleep_for(balancing_options().interval * (repeats + i) / repeats);

    const auto began = stopwatch::clock::now();
    examples::background_load load(hot_writers, [&](std::size_t) {
      target.commit(groups[commits++ % groups.size()]).value();
    });
    while (opened.admin().ranges(target.name())->size() == 1 &&
           stopwatch::clock::now() < began + 1min) {
      std::this_thread::sleep_for(10ms);
    }
    loaded += delays.emplace_back(stopwatch::clock::now() - began);
    load.stop();
    examples::expect(delays.back() < 1min, "the hot spot is split within a minute");
  }
  return {{"tablecast",
           summarise(static_cast<double>(commits * transaction_size) / loaded.count(), delays)}};
}

}  // namespace

experiment hot_spot() { return time_splits; }

}  // namespace tablecast::bench
